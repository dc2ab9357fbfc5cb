package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/probe"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/internal/workload"
)

// maxQuoteLength bounds what is repeated of a message or a name that others wrote.
const maxQuoteLength = 300

func noSelector(f facts) *cause {
	if !f.Finding.Is(finding.NoEndpoints) || len(f.seen.Selector)+len(f.seen.Endpoints) > 0 {
		return nil
	}
	return &cause{
		text: "The Service has no selector, and nothing has listed endpoints for it",
		fix:  finding.NewFix("Give it a selector, or an EndpointSlice"),
	}
}

// noReadyPod examines the Pods that the Service selects, or else the workloads that should have made them.
func noReadyPod(f facts) *cause {
	switch pods := f.evidence.Selected; {
	case !f.Finding.Is(finding.NoEndpoints) || !f.evidence.Listed:
		return nil
	case len(pods) > 0:
		return f.whyPodIsNotReady(slices.MaxFunc(pods, func(a, b *workload.Pod) int { return cmp.Compare(a.State, b.State) }))
	case len(f.evidence.Workloads) > 0:
		return f.whyWorkloadHasNoPod(f.evidence.Workloads[0])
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
		return &cause{text: "The " + name + " is scaled to 0", fix: finding.NewFix("Scale it up", onWorkload("scale", w, "--replicas=1"))}
	case len(f.blockingFields()) > 0: // Its controller has been backing off, and a restart ends the wait.
		return &cause{text: "The " + name + " has no Pod", fix: finding.NewFix("Have it try again", rollout("restart", w))}
	case w.CreateFailure != "":
		return &cause{text: "The Pods of the " + name + " cannot be created" + refusedBy(w.CreateFailure), evidence: []string{text.ClipMiddle(w.CreateFailure, maxQuoteLength)}}
	default:
		return &cause{text: "The " + name + " has not created a Pod", fix: finding.NewFix("See why", onWorkload("describe", w))}
	}
}

// refusedBy ends a sentence with the webhook that an error blames, if it blames one.
func refusedBy(message string) string {
	if entry := probe.WebhookInError(message); entry != "" {
		return ": the webhook " + entry + " is in the way"
	}
	return ""
}

func (f facts) whyPodIsNotReady(pod *workload.Pod) *cause {
	detail := text.ClipMiddle(pod.Detail, maxQuoteLength)
	describe := finding.NewFix("See why", finding.Kubectl("describe", "pod", "-n", pod.Key.Namespace, pod.Key.Name))
	missing := slices.IndexFunc(pod.Mounts, func(m workload.Mount) bool { return m.Missing && !m.Optional })
	switch {
	case pod.State == workload.Pending && missing >= 0:
		return &cause{
			text: fmt.Sprintf("Its Pods are waiting for Secret %s/%s, which does not exist", pod.Key.Namespace, pod.Mounts[missing].Name),
			fix:  finding.NewFix("Create it, or see why its Certificate has not been issued"),
		}
	case pod.State == workload.Crashing:
		return &cause{
			text: fmt.Sprintf("Its Pods are crashing: container %s of Pod %s ended (%s)", pod.Container, pod.Key, detail),
			fix:  finding.NewFix("See why", finding.Kubectl("logs", "-n", pod.Key.Namespace, pod.Key.Name, "-c", pod.Container)),
		}
	case pod.State == workload.Pending:
		return &cause{text: fmt.Sprintf("Its Pods are pending, as Pod %s shows (%s)", pod.Key, cmp.Or(detail, "no reason is given")), fix: describe}
	case pod.State == workload.NotReady:
		return &cause{text: fmt.Sprintf("Its Pods are running and not ready, as Pod %s shows", pod.Key), fix: describe}
	case len(f.seen.Endpoints) == 0:
		return &cause{
			text: fmt.Sprintf("Pod %s is ready, and the Service's port does not lead to it", pod.Key),
			fix:  finding.NewFix("If the Service's targetPort is a name, give a port of the container that name"),
		}
	}
	return nil
}

// selectorTooWide needs a Pod of another workload that passes, to tell which of the two is the server.
func selectorTooWide(f facts) *cause {
	// A Pod that has a certificate for the name is meant to serve it.
	if f.pod == nil || f.Endpoint.Chain != nil && verify.NameFault(f.Endpoint.Chain[0], f.Server.Host()) == nil {
		return nil
	}
	for _, server := range f.replicas() {
		// Two ReplicaSets may be one Deployment's, if that could not be read.
		if server.Fails() || server.Endpoint.Chain == nil || server.pod.Controller == f.pod.Controller ||
			strings.HasPrefix(f.pod.Controller, "replicaset/") && len(f.evidence.Unread) > 0 {
			continue
		}
		service := f.Server.Service
		c := &cause{
			text: fmt.Sprintf("is no server, so the selector of Service %s is too wide: it also matches %s",
				service, cmp.Or(f.pod.Controller, "pod/"+f.pod.Key.Name)),
			fix: finding.NewFix("Give the server's Pods a label that tells them apart, and add it to the selector"),
		}
		if key := distinguishingLabel(server, f.pod); key != "" {
			patch := map[string]map[string]labels.Set{"spec": {"selector": {key: server.pod.Labels[key]}}}
			c.fix = finding.NewFix("Add a label that tells them apart",
				finding.Kubectl("patch", "service", "-n", service.Namespace, service.Name, "-p", toJSON(patch)))
		}
		return c
	}
	return nil
}

// distinguishingLabel returns a key in the server's Pod template that a stranger lacks, or "". It avoids those that change with a release.
func distinguishingLabel(server facts, stranger *workload.Pod) string {
	if server.owner() == nil {
		return ""
	}
	own := server.owner().PodLabels
	for _, key := range slices.Concat([]string{"app.kubernetes.io/component", "app.kubernetes.io/name"}, slices.Sorted(maps.Keys(own))) {
		lasting := !strings.Contains(key, "version") && !strings.Contains(key, "chart")
		if own.Has(key) && own[key] == server.pod.Labels[key] && own[key] != stranger.Labels[key] && lasting {
			return key
		}
	}
	return ""
}

func oldReplicaSet(f facts) *cause {
	if f.owner() == nil || !f.pod.Outdated {
		return nil
	}
	state := "under way, or stuck"
	if f.owner().DeadlineExceeded {
		state = "stuck"
	}
	return &cause{
		text: fmt.Sprintf("is of an old ReplicaSet, so the rollout of %s is %s", f.owner(), state),
		fix:  f.admitOwnPods().Then(finding.NewFix("Follow it", rollout("status", f.owner()))),
	}
}

func wrongPort(f facts) *cause {
	if !f.Finding.Is(finding.ServerNotListening) || f.pod == nil {
		return nil
	}
	return &cause{
		text:     "has nothing listening on the Service's targetPort",
		evidence: []string{"The ports that its containers declare are: " + cmp.Or(strings.Join(f.pod.Ports, ", "), "none")},
		fix:      f.Finding.Fix,
	}
}
