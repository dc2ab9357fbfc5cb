package cause

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

// noReadyPod explains a Service without ready endpoints. It examines the Pods that the Service selects, or else the
// workloads that should have created those Pods.
func noReadyPod(f endpointFacts) *finding.Finding {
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
		return found.WithEvidence(near.Evidence...).FixedBy(near.Fix).
			WithDeployerAdvice(f.seen.Deployer, "Service", "correct the Service's selector")
	}
	return found.WithHint("To see the labels of the namespace's Pods",
		finding.Kubectl("get", "pods", "-n", f.Server.Service.Namespace, "--show-labels"))
}

func (f endpointFacts) whyWorkloadHasNoPod(w *workload.Workload) *finding.Finding {
	refusal := text.ClipMiddle(w.CreateFailure, maxQuoteLength)
	switch blocker := probe.WebhookInError(w.CreateFailure); {
	case w.Replicas == 0 && w.Kind == workload.DaemonSet:
		return finding.New(finding.NoNodeSuits, w.Describe()).WithEditHint(w.AsObject())
	case w.Replicas == 0:
		return finding.New(finding.ScaledToZero, w.Describe()).FixedBy(scaleUp(w))
	case len(f.closedCycles()) > 0 && f.coldStart.RefusesRestart(w):
		return finding.New(finding.NoPodCreated, w.Describe()).WithFix("Wait for the %s to try again", w.Describe())
	case len(f.closedCycles()) > 0: // The workload's controller is backing off, and a restart ends the wait.
		return finding.New(finding.NoPodCreated, w.Describe()).WithFix("Have the %s try again", w.Describe()).WithCommands(rollout("restart", w))
	case blocker != "":
		return finding.New(finding.PodsRefusedByWebhook, w.Describe(), blocker).WithEvidence(refusal).WithBlocker(blocker)
	case refusal != "":
		return finding.New(finding.PodsRefused, w.Describe()).WithEvidence(refusal).
			WithHint("To see the namespace's quotas, limits and Pod Security labels", finding.Kubectl("describe", "namespace/"+w.Object.Namespace))
	}
	return finding.New(finding.NoPodCreated, w.Describe()).WithCommands(onWorkload("describe", w))
}

func scaleUp(w *workload.Workload) finding.Fix {
	return finding.NewFix("Scale up the "+w.Describe(), onWorkload("scale", w, "--replicas=1")).
		WithDeployerAdvice(w.Deployer, w.Object.Kind, "set replicas to 1 or more")
}

func (f endpointFacts) whyPodIsNotReady(pod *workload.Pod) *finding.Finding {
	logs := finding.Kubectl("logs", "-n", pod.Key.Namespace, pod.Key.Name, "-c", cmp.Or(pod.Container, pod.ContainerAt("").Name))
	detail := text.ClipMiddle(pod.Detail, maxQuoteLength)
	var evidence []string
	if pod.Warning != "" && !strings.Contains(pod.Detail, pod.Warning) {
		evidence = []string{"The Pod's latest Event says: " + text.ClipMiddle(strings.TrimSpace(pod.Warning), maxQuoteLength)}
	}
	evidence = append(evidence, logEvidence(pod)...)
	missing := slices.IndexFunc(pod.Mounts, isMissing)
	switch {
	case pod.State == workload.Pending && missing >= 0:
		mount := pod.Mounts[missing]
		return f.withSecretRestored(finding.New(finding.PodsWaitForSecret, pod.Key.Namespace+"/"+mount.Name), pod, mount)
	case pod.State == workload.Crashing:
		crashing := finding.New(finding.PodsCrashing, pod.Container, pod.Key, detail).WithEvidence(evidence...)
		if pod.LastEnd.OutOfMemory {
			return crashing.FixedBy(moreMemory(pod))
		}
		return crashing.WithCommands(logs)
	case f.isStarting(pod):
		return finding.New(finding.PodsStarting, pod.Key).
			WithEvidence("The Pod started " + verify.Ago(pod.Started, f.now)).WithEvidence(evidence...).
			WithCommands(finding.Kubectl("wait", "-n", pod.Key.Namespace, "pod/"+pod.Key.Name, "--for=condition=Ready", "--timeout=2m"))
	case pod.State == workload.Pending:
		return finding.New(finding.PodsPending, pod.Key, cmp.Or(detail, "no reason is given")).WithEvidence(evidence...).
			WithCommands(finding.Kubectl("describe", "pod", "-n", pod.Key.Namespace, pod.Key.Name))
	case pod.State == workload.NotReady:
		return finding.New(finding.PodsNotReady, pod.Key).WithEvidence(evidence...).WithCommands(logs)
	}
	return UndeclaredPort(f.Server.Service, f.seen.TargetPort, pod)
}

// usualStartup is how long a Pod may take to become ready, beyond what its probes allow for.
const usualStartup = time.Minute

// isStarting reports whether a Pod that is not ready may only need time.
func (f endpointFacts) isStarting(pod *workload.Pod) bool {
	isCreating := pod.Detail == "ContainerCreating" || pod.Detail == "PodInitializing"
	isNew := f.now.Sub(pod.Started).Abs() < usualStartup+pod.StartupTime
	return isNew && (pod.State == workload.NotReady || pod.State == workload.Pending && isCreating)
}

func logEvidence(pod *workload.Pod) (evidence []string) {
	for _, line := range pod.Log {
		evidence = append(evidence, "Log: "+line)
	}
	return evidence
}
