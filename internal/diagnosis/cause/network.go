package cause

import (
	"maps"
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

// Network describes what else the API server can reach, when it cannot reach a Pod.
type Network struct {
	// OtherPorts has the outcome for each of the unreachable Pod's other declared ports.
	OtherPorts map[string]probe.Outcome
	// Pods has the outcomes for other Pods in the Pod network, and HostPods for Pods in the hosts' network.
	Pods, HostPods []probe.Outcome
	Kubelet        probe.Outcome
	TunnelAgents   []*workload.Pod
}

// unreachable explains why the API server cannot reach a Pod. If the evidence fits several causes, it lists them all.
func unreachable(f endpointFacts) *finding.Finding {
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

	return f.possibleCauses(policy, reachesPods)
}

// possibleCauses lists the causes that the evidence leaves open. policy may be nil.
func (f endpointFacts) possibleCauses(policy *finding.Finding, reachesPods bool) *finding.Finding {
	fits := []*finding.Finding{policy, f.portFirewall()}
	if !reachesPods && !f.pod.HostNetwork {
		fits = append(fits, f.outsideOverlay())
	}
	several := &finding.Finding{Fix: f.Finding.Fix}
	for _, c := range fits {
		if c != nil {
			several = several.WithEvidence("One possible cause: " + c.SentenceAbout("the Pod"))
		}
	}
	if f.evidence.Policies == nil {
		several = several.WithEvidence("One possible cause: a NetworkPolicy, since the NetworkPolicies could not be read")
	}
	return several
}

func (f endpointFacts) tunnelDown() *finding.Finding {
	found := finding.New(finding.TunnelDown).WithEvidence("The API server reaches no kubelet, and no Pod on any port that was tried")
	var agents []string
	for _, agent := range f.network.TunnelAgents {
		agents = append(agents, agent.Key.String()+map[bool]string{false: " (not ready)"}[agent.State == workload.Ready])
	}
	if len(agents) == 0 {
		return found
	}
	agent := f.network.TunnelAgents[0].Key
	return found.WithEvidence("The tunnel's agents are " + text.List(agents)).
		FixedBy(finding.NewFix("Find out why the tunnel's agents are not connected",
			finding.Kubectl("describe", "pod", "-n", agent.Namespace, agent.Name)))
}

func (f endpointFacts) portFirewall() *finding.Finding {
	const reached = "The API server reaches other Pods, or this Pod on another port"
	found := finding.New(finding.PortFirewalled, f.Endpoint.Port())
	switch names, blocks := f.closingPolicies(f.Endpoint.Port()); {
	case len(names) > 0 && f.blockedByPolicy() == nil:
		return found.WithEvidence("The NetworkPolicy " + text.List(names) + " does not admit the API server either. " +
			"But the policy is not enforced, since the API server reaches another port that the policy closes")
	case len(names) == 0 && len(blocks) > 0:
		return found.WithEvidence(reached, "A NetworkPolicy would look the same: the Pod admits only the ipBlock "+text.List(blocks)+
			", and the API server's calls may arrive from a tunnel's address")
	}
	return found.WithEvidence(reached + ", and no NetworkPolicy is in the way")
}

func (f endpointFacts) outsideOverlay() *finding.Finding {
	const onHost = `{"spec":{"template":{"spec":{"hostNetwork":true,"dnsPolicy":"ClusterFirstWithHostNet"}}}}`
	found := finding.New(finding.OutsideOverlay).WithEvidence("The API server reaches Pods on the hosts' network, and no others")
	if w := f.owner(); w != nil {
		return found.WithCommands(onWorkload("patch", w, "-p", onHost)).
			WithDeployerAdvice(w.Deployer, w.Object.Kind, "set hostNetwork: true").WithFixFirst(f.admitOwnPods())
	}
	return found
}
