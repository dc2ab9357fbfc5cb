package cause

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

// noReadyPod examines the Pods that the Service selects, or else the workloads that should have made them.
func noReadyPod(f facts) *finding.Finding {
	switch {
	case !f.Finding.Is(finding.NoEndpoints) || !f.evidence.Listed:
		return nil
	case len(f.evidence.Selected) > 0:
		return f.whyPodIsNotReady(f.evidence.Worst())
	case len(f.evidence.Workloads) > 0:
		return f.whyWorkloadHasNoPod(f.evidence.Workloads[0])
	}
	found := finding.New(finding.NoPodSelected, labels.Set(f.seen.Selector))
	if near := NearlySelected(f.Server.Service, f.seen.Selector, f.evidence.Unselected); near != nil {
		return found.WithEvidence(near.Evidence...).FixedBy(near.Fix).AlsoIn(f.seen.Deployer, "Service", "correct its selector")
	}
	return found
}

func (f facts) whyWorkloadHasNoPod(w *workload.Workload) *finding.Finding {
	refusal := text.ClipMiddle(w.CreateFailure, maxQuoteLength)
	switch blocker := probe.WebhookInError(w.CreateFailure); {
	case w.Replicas == 0 && w.Kind == workload.DaemonSet:
		return finding.New(finding.NoNodeSuits, w.Describe())
	case w.Replicas == 0:
		return finding.New(finding.ScaledToZero, w.Describe()).FixedBy(scaleUp(w))
	case len(f.closedCycles()) > 0: // Its controller has been backing off, and a restart ends the wait.
		return finding.New(finding.NoPodCreated, w.Describe()).WithFix("Have the %s try again", w.Describe()).WithCommands(rollout("restart", w))
	case blocker != "":
		return finding.New(finding.PodsRefusedByWebhook, w.Describe(), blocker).WithEvidence(refusal).Behind(blocker)
	case refusal != "":
		return finding.New(finding.PodsRefused, w.Describe()).WithEvidence(refusal)
	}
	return finding.New(finding.NoPodCreated, w.Describe()).WithCommands(onWorkload("describe", w))
}

func scaleUp(w *workload.Workload) finding.Fix {
	return finding.NewFix("Scale it up", onWorkload("scale", w, "--replicas=1")).AlsoIn(w.Deployer, w.Kind, "give it replicas")
}

func (f facts) whyPodIsNotReady(pod *workload.Pod) *finding.Finding {
	describe := finding.Kubectl("describe", "pod", "-n", pod.Key.Namespace, pod.Key.Name)
	detail := text.ClipMiddle(pod.Detail, maxQuoteLength)
	var evidence []string
	if pod.Warning != "" && !strings.Contains(pod.Detail, pod.Warning) {
		evidence = []string{"Its latest Event says: " + text.ClipMiddle(strings.TrimSpace(pod.Warning), maxQuoteLength)}
	}
	missing := slices.IndexFunc(pod.Mounts, func(m workload.Mount) bool { return m.Missing && !m.Optional })
	switch {
	case pod.State == workload.Pending && missing >= 0:
		mount := pod.Mounts[missing]
		return finding.New(finding.PodsWaitForSecret, pod.Key.Namespace+"/"+mount.Name).WithEvidence(mount.Issuance...)
	case pod.State == workload.Crashing:
		for _, line := range pod.Log {
			evidence = append(evidence, "Log: "+line)
		}
		crashing := finding.New(finding.PodsCrashing, pod.Container, pod.Key, detail).WithEvidence(evidence...)
		if pod.LastEnd.OutOfMemory {
			return crashing.WithFix(finding.RaiseMemoryLimit)
		}
		return crashing.WithCommands(finding.Kubectl("logs", "-n", pod.Key.Namespace, pod.Key.Name, "-c", pod.Container))
	case pod.State == workload.Pending:
		return finding.New(finding.PodsPending, pod.Key, cmp.Or(detail, "no reason is given")).WithEvidence(evidence...).WithCommands(describe)
	case pod.State == workload.NotReady:
		return finding.New(finding.PodsNotReady, pod.Key).WithEvidence(evidence...).WithCommands(describe)
	}
	return UndeclaredPort(f.Server.Service, f.seen.TargetPort, pod)
}

// notRenewed is for a Pod that presents what its Secret holds, which has expired.
func notRenewed(f facts) *finding.Finding {
	presented := f.presented()
	if !f.Finding.Is(finding.ServerCertificateExpired) || presented == nil || len(presented.mount.Issuance) == 0 {
		return nil
	}
	return finding.New(finding.SecretNotRenewed, presented.secret).WithEvidence(presented.mount.Issuance...)
}
