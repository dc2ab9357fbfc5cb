package cause

import (
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
)

// WhyNoLeader says why no injector leads, from the evidence on the injectors' Deployments and Pods.
func WhyNoLeader(injectors workload.Evidence) []string {
	switch {
	case !injectors.Listed:
		return []string{"No injector leads, and why is not known: " + injectors.Gaps.String()}
	case len(injectors.Workloads) == 0:
		return []string{"No injector leads, and no Deployment has the labels of one"}
	}
	runs := func(p *workload.Pod) bool { return p.State == workload.Ready || p.State == workload.NotReady }
	if slices.ContainsFunc(injectors.Selected, runs) {
		return []string{"No injector leads, though a Pod of one runs. Its log says why it cannot have the Lease"}
	}
	c := noReadyPod(facts{Result: verify.Result{Finding: &finding.Finding{Reason: finding.NoEndpoints}}, evidence: injectors})
	return append([]string{"No injector leads, because none has a Pod that runs", c.Sentence()}, c.Evidence...)
}
