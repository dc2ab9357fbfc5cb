package diagnosis

import (
	"context"
	"net"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// maxOtherPorts is the most other ports of one Pod that are tried.
const maxOtherPorts = 4

// investigate adds to a case the facts beyond its own endpoints: the other targets, the other ports of its Pods, and what
// else the API server can reach.
func (c Checker) investigate(ctx context.Context, found cause.Case, sample func() workload.Sample) cause.Case {
	found.Network, found.OtherPorts = map[target.Server]cause.Network{}, map[target.Server][]probe.Endpoint{}
	api := ""
	if found.Target.Kind.Name() == target.KindAPIService {
		version, group, _ := strings.Cut(found.Target.Key.Name, ".")
		api = path.Join("/apis", group, version)
	}
	for _, server := range found.Target.Servers() {
		ports := found.PortsToTry(server)
		found.OtherPorts[server] = c.Prober.TryPorts(ctx, ports[:min(len(ports), maxOtherPorts)], server, api)
	}
	for _, r := range found.Verdict.Verdicts {
		if r.Finding.Is(finding.ServiceNotFound, finding.ServicePortNotFound) {
			found.Others, _ = c.List.All(ctx, target.BuiltinKinds()) // If this fails, no target is called a leftover.
		}
		_, surveyed := found.Network[r.Server]
		if pod := found.Evidence[r.Server].Pods[r.Endpoint.Pod]; r.Finding.Is(finding.ServerBlocked) && pod != nil && !surveyed {
			found.Network[r.Server] = c.survey(ctx, r.Endpoint, pod, sample())
		}
	}
	return found
}

// survey finds out what the API server can reach, to explain why it cannot reach a Pod. It tries only ports that Pods
// declare.
func (c Checker) survey(ctx context.Context, blocked probe.Endpoint, pod *workload.Pod, sample workload.Sample) cause.Network {
	var tried []probe.Endpoint
	try := func(p *workload.Pod, port string) {
		tried = append(tried, probe.Endpoint{Pod: p.Key, Address: net.JoinHostPort(p.IP, port)})
	}
	others := slices.DeleteFunc(slices.Clone(sample.Pods), func(p *workload.Pod) bool {
		return p.Key.Namespace == pod.Key.Namespace && p.Ports[0] == blocked.Port() // A replica tells nothing new.
	})
	for _, other := range others {
		try(other, other.Ports[0])
	}
	for _, port := range pod.Ports[:min(len(pod.Ports), maxOtherPorts)] {
		if port != blocked.Port() {
			try(pod, port)
		}
	}

	network := cause.Network{OtherPorts: map[string]probe.Outcome{}, TunnelAgents: sample.TunnelAgents}
	var asking sync.WaitGroup
	asking.Go(func() { network.Kubelet = c.Prober.ReachKubelet(ctx, blocked, pod.Containers[0].Name) })
	outcomes := c.Prober.Reach(ctx, tried)
	asking.Wait()
	for i, outcome := range outcomes {
		switch {
		case tried[i].Pod == pod.Key:
			network.OtherPorts[tried[i].Port()] = outcome
		case others[i].HostNetwork:
			network.HostPods = append(network.HostPods, outcome)
		default:
			network.Pods = append(network.Pods, outcome)
		}
	}
	return network
}
