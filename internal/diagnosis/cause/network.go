package cause

import (
	"maps"
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

// Network is how far the API server reaches, seen from a Pod that it does not.
type Network struct {
	// OtherPorts has how it fares with that Pod's other declared ports.
	OtherPorts map[string]probe.Outcome
	// Pods and HostPods have how it fares with others, in the Pod network and on the hosts'.
	Pods, HostPods []probe.Outcome
	Kubelet        probe.Outcome
	TunnelAgents   []*workload.Pod
}

// unreachable tells apart what can stand between the API server and a Pod. Where the evidence fits several, it lists those.
func unreachable(f facts) *cause {
	if !f.Finding.Is(finding.ServerBlocked) || f.pod == nil {
		return nil
	}
	n, arrived, lost := f.network, probe.Outcome.Arrived, probe.Outcome.IsLost
	reachesPods := slices.ContainsFunc(slices.Concat(n.Pods, slices.Collect(maps.Values(n.OtherPorts))), arrived)
	reachesHostPods, missesPods := slices.ContainsFunc(n.HostPods, arrived), slices.ContainsFunc(n.Pods, lost)
	if f.Endpoint.Proxied.Outcome == probe.NoTunnel || n.Kubelet.IsLost() && !reachesPods && !reachesHostPods {
		return f.tunnelDown()
	}

	policy := f.blockedByPolicy()
	switch {
	case policy != nil && (reachesPods || !missesPods):
		return policy
	case f.Endpoint.Chain == nil || n.Kubelet == probe.NotTried: // The server may only hang, or nothing was surveyed.
		return nil
	case reachesPods && f.evidence.Policies != nil:
		return f.portFirewall()
	case policy == nil && reachesHostPods && missesPods && !f.pod.HostNetwork && f.evidence.Policies != nil:
		return f.outsideOverlay()
	}

	return f.severalFit(policy, reachesPods)
}

// severalFit lists the causes that the evidence leaves open. policy may be nil.
func (f facts) severalFit(policy *cause, reachesPods bool) *cause {
	fits := []*cause{policy, f.portFirewall()}
	if !reachesPods && !f.pod.HostNetwork {
		fits = append(fits, f.outsideOverlay())
	}
	several := &cause{fix: f.Finding.Fix}
	for _, c := range fits {
		if c != nil {
			several.evidence = append(several.evidence, "The evidence fits this: it "+c.text)
		}
	}
	if f.evidence.Policies == nil {
		several.evidence = append(several.evidence, "The evidence fits a NetworkPolicy too, since those could not be read")
	}
	return several
}

func (f facts) tunnelDown() *cause {
	c := &cause{
		text:     "is out of the API server's reach, like the whole cluster: its tunnel, such as Konnectivity, is down",
		evidence: []string{"It reaches no Pod on any port that was tried, and no kubelet"},
		fix:      finding.NewFix("Restore the tunnel, or the route from the control plane to the nodes"),
	}
	var agents []string
	for _, agent := range f.network.TunnelAgents {
		agents = append(agents, agent.Key.String()+map[bool]string{false: " (not ready)"}[agent.State == workload.Ready])
	}
	if len(agents) > 0 {
		c.evidence = append(c.evidence, "The tunnel's agents are "+text.List(agents))
		c.fix = finding.NewFix("See why its agents are not connected",
			finding.Kubectl("describe", "pod", "-n", f.network.TunnelAgents[0].Key.Namespace, f.network.TunnelAgents[0].Key.Name))
	}
	return c
}

func (f facts) portFirewall() *cause {
	return &cause{
		text:     "is behind a firewall that keeps the API server from port " + f.Endpoint.Port(),
		evidence: []string{"The API server reaches other Pods, or this one on another port, and no NetworkPolicy is in the way"},
		fix:      finding.NewFix("Open TCP port " + f.Endpoint.Port() + " of the Pods to the control plane, or serve on a port that is open"),
	}
}

func (f facts) outsideOverlay() *cause {
	c := &cause{
		text:     "is in an overlay network that the API server is outside of",
		evidence: []string{"The API server reaches Pods on the hosts' network, and no others"},
		fix:      finding.NewFix("Run it with hostNetwork: true, on a port that is free on the nodes"),
	}
	if w := f.owner(); w != nil {
		c.fix.Commands = []finding.Command{
			onWorkload("patch", w, "-p", `{"spec":{"template":{"spec":{"hostNetwork":true,"dnsPolicy":"ClusterFirstWithHostNet"}}}}`),
		}
		c.fix = f.admitOwnPods().Then(c.fix.AlsoIn(w.Deployer, w.Kind, "set hostNetwork: true"))
	}
	return c
}
