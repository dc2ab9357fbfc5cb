package cause

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

// noReadyPod examines the Pods that the Service selects, or else the workloads that should have made them.
func noReadyPod(f facts) *cause {
	switch {
	case !f.Finding.Is(finding.NoEndpoints) || !f.evidence.Listed:
		return nil
	case len(f.evidence.Selected) > 0:
		return f.whyPodIsNotReady(f.evidence.Worst())
	case len(f.evidence.Workloads) > 0:
		return f.whyWorkloadHasNoPod(f.evidence.Workloads[0])
	}
	if near := NearlySelected(f.Server.Service, f.seen.Selector, f.evidence.Unselected); near != nil {
		return &cause{text: near.Cause, evidence: near.Evidence, fix: near.Fix.AlsoIn(f.seen.Deployer, "Service", "correct its selector")}
	}
	return &cause{
		text: "No Pod matches the Service's selector " + labels.Set(f.seen.Selector).String(),
		fix:  finding.NewFix("Correct the selector, or install the server"),
	}
}

func (f facts) whyWorkloadHasNoPod(w *workload.Workload) *cause {
	switch name := w.Kind + " " + w.Key().String(); {
	case w.Replicas == 0 && w.Kind == workload.DaemonSet:
		return &cause{text: "No node suits the " + name, fix: finding.NewFix("Correct its nodeSelector, affinity or tolerations")}
	case w.Replicas == 0:
		return &cause{text: "The " + name + " is scaled to 0", fix: finding.NewFix("Scale it up", onWorkload("scale", w, "--replicas=1")).
			AlsoIn(w.Deployer, w.Kind, "give it replicas")}
	case len(f.closedCycles()) > 0: // Its controller has been backing off, and a restart ends the wait.
		return &cause{text: "The " + name + " has no Pod", fix: finding.NewFix("Have it try again", rollout("restart", w))}
	case w.CreateFailure != "":
		return cannotCreate(name, w.CreateFailure)
	default:
		return &cause{text: "The " + name + " has not created a Pod", fix: finding.NewFix("See why", onWorkload("describe", w))}
	}
}

// cannotCreate is for a workload whose controller has quoted the API server's refusal.
func cannotCreate(name, refusal string) *cause {
	c := &cause{text: "The Pods of the " + name + " cannot be created", evidence: []string{text.ClipMiddle(refusal, maxQuoteLength)}}
	c.fix = finding.NewFix("Remove what stands in the way, such as a quota or a missing ServiceAccount")
	if c.blockedBy = probe.WebhookInError(refusal); c.blockedBy != "" {
		c.text += ": the webhook " + c.blockedBy + " is in the way"
		c.fix = finding.NewFix("Repair that webhook first, or have it admit them")
	}
	return c
}

func (f facts) whyPodIsNotReady(pod *workload.Pod) *cause {
	c := &cause{fix: finding.NewFix("See more", finding.Kubectl("describe", "pod", "-n", pod.Key.Namespace, pod.Key.Name))}
	detail := text.ClipMiddle(pod.Detail, maxQuoteLength)
	if pod.Warning != "" && !strings.Contains(pod.Detail, pod.Warning) {
		c.evidence = []string{"Its latest Event says: " + text.ClipMiddle(strings.TrimSpace(pod.Warning), maxQuoteLength)}
	}
	missing := slices.IndexFunc(pod.Mounts, func(m workload.Mount) bool { return m.Missing && !m.Optional })
	switch {
	case pod.State == workload.Pending && missing >= 0:
		mount := pod.Mounts[missing]
		c.text, c.evidence = fmt.Sprintf(
			"Its Pods are waiting for Secret %s/%s, which does not exist",
			pod.Key.Namespace,
			mount.Name,
		), mount.Issuance
		c.fix = finding.NewFix("Create it, or see to the Certificate that should")
	case pod.State == workload.Crashing:
		c.text = fmt.Sprintf("Its Pods are crashing: container %s of Pod %s ended (%s)", pod.Container, pod.Key, detail)
		for _, line := range pod.Log {
			c.evidence = append(c.evidence, "Log: "+line)
		}
		c.fix = finding.NewFix("Read the rest of its log", finding.Kubectl("logs", "-n", pod.Key.Namespace, pod.Key.Name, "-c", pod.Container))
		if pod.OutOfMemory {
			c.fix = finding.NewFix("Raise that container's memory limit")
		}
	case pod.State == workload.Pending:
		c.text = fmt.Sprintf("Its Pods are pending, as Pod %s shows (%s)", pod.Key, cmp.Or(detail, "no reason is given"))
	case pod.State == workload.NotReady:
		c.text = fmt.Sprintf("Its Pods are running and not ready, as Pod %s shows", pod.Key)
	default:
		undeclared := UndeclaredPort(f.Server.Service, f.seen.TargetPort, pod)
		if undeclared == nil {
			return nil
		}
		return &cause{text: undeclared.Cause, evidence: undeclared.Evidence, fix: undeclared.Fix}
	}
	return c
}

// notRenewed is for a Pod that presents what its Secret holds, which has expired.
func notRenewed(f facts) *cause {
	presented := f.presented()
	if !f.Finding.Is(finding.ServerCertificateExpired) || presented == nil || len(presented.mount.Issuance) == 0 {
		return nil
	}
	return &cause{
		text:     "presents what " + presented.secret + " holds, which has not been renewed",
		evidence: presented.mount.Issuance,
		fix:      finding.NewFix("See to that Certificate, and then have the server load the new one"),
	}
}
