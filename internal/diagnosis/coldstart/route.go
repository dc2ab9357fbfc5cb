package coldstart

import (
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/workload"
)

// route returns what the API server needs in order to reach a webhook's server, once the server runs.
func (g *graph) route(h *webhook) []need {
	return append(g.serviceProxy(h), g.tunnel(h)...)
}

// serviceProxy returns the need for kube-proxy, or for what replaces kube-proxy. The API server dials the cluster IP unless
// it has aggregator routing, which does not apply to a URL. A server in the Pod network needs cluster IPs itself, and so may
// the network plugin.
func (g *graph) serviceProxy(h *webhook) []need {
	onHost := slices.ContainsFunc(h.servers, func(n *node) bool { return n.workload.Template.HostNetwork })
	var condition string
	switch flags := g.APIServer; {
	case !h.field.Server.IsService():
	case flags.AggregatorRouting && onHost:
		return nil
	case flags.AggregatorRouting:
		condition = "its server needs a cluster IP in order to become ready"
	case onHost && !flags.FlagsSeen:
		condition = "the API server dials the cluster IP, as it does without aggregator routing"
	}
	if len(g.byRole[workload.KubeProxy]) == 0 && onHost {
		return g.oneOrAll(workload.NetworkPlugin, "the network plugin", "that plugin does the work of kube-proxy")
	}
	return g.oneOrAll(workload.KubeProxy, "the Services' proxy", condition)
}

// tunnel returns the need for the agents of a tunnel such as Konnectivity. A tunnel carries the calls to Services, and not
// the calls to URLs.
func (g *graph) tunnel(h *webhook) []need {
	const why = "the agent of the API server's tunnel"
	switch flags := g.APIServer; {
	case !h.field.Server.IsService(), flags.FlagsSeen && !flags.EgressSelector:
		return nil
	case flags.EgressSelector:
		return g.oneOrAll(workload.TunnelAgent, why, "")
	}
	return g.oneOrAll(workload.TunnelAgent, why, "the API server's calls go through that tunnel")
}
