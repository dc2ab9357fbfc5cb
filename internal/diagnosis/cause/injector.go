package cause

import (
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
)

// ScaledDownInjector returns a finding if injectors are installed and all are scaled to 0. Otherwise it returns nil.
func ScaledDownInjector(injectors workload.Evidence) *finding.Finding {
	if len(injectors.Workloads) == 0 || injectors.Workloads[0].Replicas > 0 {
		return nil
	}
	w := injectors.Workloads[0]
	return finding.New(finding.InjectorScaledToZero, w.Describe()).FixedBy(scaleUp(w))
}

// WhyNoLeader says why no injector leads, from the evidence on the injectors' Deployments and Pods.
func WhyNoLeader(injectors workload.Evidence) []string {
	switch down := whyDown(injectors); {
	case !injectors.Listed:
		return []string{"No injector leads, and the reason is not known: " + injectors.Gaps.String()}
	case len(injectors.Workloads) == 0:
		return []string{"No injector leads, and no Deployment has an injector's labels"}
	case down == nil:
		return []string{"No injector leads, though an injector's Pod is running. That Pod's log says why it cannot take the Lease"}
	default:
		return append([]string{"No injector leads, because no injector has a running Pod", down.Sentence()}, down.Evidence...)
	}
}

// whyDown explains a controller that is installed and has no running Pod. It returns nil for any other controller.
func whyDown(controller workload.Evidence) *finding.Finding {
	runs := func(p *workload.Pod) bool { return p.State == workload.Ready || p.State == workload.NotReady }
	if len(controller.Workloads) == 0 || slices.ContainsFunc(controller.Selected, runs) {
		return nil
	}
	down := verify.EndpointVerdict{Finding: &finding.Finding{Reason: finding.NoEndpoints}}
	return noReadyPod(endpointFacts{EndpointVerdict: down, evidence: controller})
}
