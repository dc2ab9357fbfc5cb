package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/internal/workload"
)

func (s situation) leftover() *cause {
	if !is(s.Result, finding.ServiceNotFound) {
		return nil
	}
	what := "The target is a leftover"
	if s.subject.HelmRelease != "" {
		what += " of the Helm release " + text.Clip(s.subject.HelmRelease, maxQuoteLength)
	}
	if s.evidence.NamespaceGone {
		what += ": its namespace " + text.Printable(s.Server.Service.Namespace) + " is gone"
	} else {
		what += ": its Service is gone, or was never made"
	}

	const unless = "Unless its application is to come back, "
	switch {
	case s.subject.Kind.Name() == target.KindAPIService:
		return &cause{what, unless + "delete it with " + kubectl("delete %s", s.targetName()) + ". Its API is then no longer listed"}
	case s.subject.Kind.Name() == target.KindCustomResourceDefinition: // Deleting a CRD would delete all its objects.
		patch := `'{"spec":{"conversion":{"strategy":"None","webhook":null}}}'`
		return &cause{what, unless + "turn conversion off with " + kubectl("patch %s --type=merge -p %s", s.targetName(), patch) +
			". Its objects are then served unconverted in every version"}
	}
	gone, command := s.goneFields(), kubectl("delete %s", s.targetName())
	if len(gone) < len(s.subject.Fields) {
		var entries []map[string]string
		for _, name := range target.Entries(gone) {
			entries = append(entries, map[string]string{"name": name, "$patch": "delete"})
		}
		command = kubectl("patch %s -p %s", s.targetName(), quotedJSON(map[string][]map[string]string{"webhooks": entries}))
	}
	return &cause{what, unless + "remove it with " + command + ". Its rules on " + resourcesOf(gone) + " then stop being enforced"}
}

// goneFields returns the fields whose Services do not exist.
func (s situation) goneFields() (gone []target.Field) {
	for _, r := range s.all {
		if is(r, finding.ServiceNotFound) {
			gone = append(gone, s.subject.FieldsOf(r.Server)...)
		}
	}
	return gone
}

func resourcesOf(fields []target.Field) string {
	names := sets.New[string]()
	for _, f := range fields {
		for _, rule := range ptr.Deref(f.Webhook, target.Webhook{}).Rules {
			names.Insert(rule.Resources...)
		}
	}
	if names.HasAny("*", "*/*") {
		return "all resources of their groups"
	}
	return text.Printable(text.List(sets.List(names)))
}

// maxQuoteLength bounds what is repeated of a message or a name that others wrote.
const maxQuoteLength = 300

func (s situation) noReadyPod() *cause {
	if !is(s.Result, finding.NoEndpoints) {
		return nil
	}
	if len(s.seen.Selector) == 0 {
		if len(s.seen.Endpoints) > 0 {
			return nil
		}
		return &cause{"The Service has no selector, and nothing has listed endpoints for it", "Give it a selector, or an EndpointSlice"}
	}
	c, blocking := s.whyNotReady(), s.blockingFields()
	if len(blocking) == 0 {
		return c
	}
	const deadlock = "The webhook blocks its own Pods: it fails closed and matches their creation, so none can be created while none is ready"
	switch {
	case c == nil:
		return &cause{deadlock, s.wayOut(blocking)}
	case len(s.evidence.Selected) > 0:
		return &cause{c.text + ". " + deadlock, s.wayOutFirst(c.fix)}
	}
	return &cause{deadlock + ". " + c.text, s.wayOutFirst(c.fix)}
}

// whyNotReady looks at the Pods that the Service selects, or else at the workloads that should have made them.
func (s situation) whyNotReady() *cause {
	if pods := s.evidence.Selected; len(pods) > 0 {
		return s.whyPodIsNotReady(slices.MaxFunc(pods, func(a, b *workload.Pod) int { return cmp.Compare(a.State, b.State) }))
	}
	if !s.evidence.Listed {
		return nil
	}
	for _, w := range s.evidence.Workloads {
		switch name := w.Kind + " " + w.Key().String(); {
		case w.Replicas == 0 && w.Kind == workload.DaemonSet:
			return &cause{"No node suits the " + name, "Correct its nodeSelector, affinity or tolerations"}
		case w.Replicas == 0:
			return &cause{"The " + name + " is scaled to 0", "Scale it up with " + kubectl("scale -n %s %s --replicas=1", w.Object.Namespace, w)}
		case len(s.blockingFields()) > 0: // Its controller has been backing off, and a restart ends the wait.
			return &cause{"The " + name + " has no Pod", "Have it try again with " + rollout("restart", w)}
		case w.CreateFailure != "":
			return &cause{text: "The Pods of the " + name + " cannot be created: " + text.ClipMiddle(w.CreateFailure, maxQuoteLength)}
		default:
			return &cause{"The " + name + " has not created a Pod", "See why with " + kubectl("describe -n %s %s", w.Object.Namespace, w)}
		}
	}
	return &cause{"No Pod matches the Service's selector " + labels.Set(s.seen.Selector).String(),
		"Correct the selector, or install the server"}
}

func (s situation) whyPodIsNotReady(pod *workload.Pod) *cause {
	detail := text.ClipMiddle(pod.Detail, maxQuoteLength)
	describe := "See why with " + kubectl("describe pod -n %s %s", pod.Key.Namespace, pod.Key.Name)
	missing := slices.IndexFunc(pod.Mounts, func(m workload.Mount) bool { return m.Missing && !m.Optional })
	switch {
	case pod.State == workload.Pending && missing >= 0:
		secret := text.Printable(pod.Key.Namespace + "/" + pod.Mounts[missing].Name)
		return &cause{
			fmt.Sprintf("Its Pods are waiting for Secret %s, which does not exist", secret),
			"Create it, or see why its Certificate has not been issued",
		}
	case pod.State == workload.Crashing:
		return &cause{
			fmt.Sprintf("Its Pods are crashing: container %s of Pod %s ended (%s)", pod.Container, pod.Key, detail),
			"See why with " + kubectl("logs -n %s %s -c %s", pod.Key.Namespace, pod.Key.Name, pod.Container),
		}
	case pod.State == workload.Pending:
		return &cause{fmt.Sprintf("Its Pods are pending, as Pod %s shows (%s)", pod.Key, cmp.Or(detail, "no reason is given")), describe}
	case pod.State == workload.NotReady:
		return &cause{fmt.Sprintf("Its Pods are running and not ready, as Pod %s shows", pod.Key), describe}
	case len(s.seen.Endpoints) == 0:
		return &cause{
			fmt.Sprintf("Pod %s is ready, and the Service's port does not lead to it", pod.Key),
			"If the Service's targetPort is a name, give a port of the container that name",
		}
	}
	return nil
}

// selectorTooWide needs a Pod of another workload that passes, to tell which of the two is the server.
func (s situation) selectorTooWide() *cause {
	// A Pod that has a certificate for the name is meant to serve it.
	if s.pod == nil || s.Endpoint.Chain != nil && verify.NameFinding(s.Endpoint.Chain[0], s.Server.Host()) == nil {
		return nil
	}
	for _, server := range s.replicas() {
		// Two ReplicaSets may be one Deployment's, if that could not be read.
		if fails(server.Result) || server.Endpoint.Chain == nil || server.pod.Controller == s.pod.Controller ||
			strings.HasPrefix(s.pod.Controller, "replicaset/") && len(s.evidence.Unread) > 0 {
			continue
		}
		service, stranger := s.Server.Service, text.Printable(cmp.Or(s.pod.Controller, "pod/"+s.pod.Key.Name))
		c := &cause{
			fmt.Sprintf("The selector of Service %s is too wide: it also matches %s, which does not serve", service, stranger),
			"Give the server's Pods a label that tells them apart, and add it to the selector",
		}
		if key := distinguishingLabel(server, s.pod); key != "" {
			patch := map[string]map[string]labels.Set{"spec": {"selector": {key: server.pod.Labels[key]}}}
			c.fix = "Add a label that tells them apart with " + kubectl("patch service -n %s %s -p %s",
				service.Namespace, service.Name, quotedJSON(patch))
		}
		return c
	}
	return nil
}

// distinguishingLabel returns a key in the server's Pod template that a stranger lacks, or "". It avoids those that change with a release.
func distinguishingLabel(server situation, stranger *workload.Pod) string {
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

func (s situation) oldReplicaSet() *cause {
	if s.owner() == nil || !s.pod.Outdated {
		return nil
	}
	state := "under way, or stuck"
	if s.owner().DeadlineExceeded {
		state = "stuck"
	}
	return &cause{
		fmt.Sprintf("%s is of an old ReplicaSet, so the rollout of %s is %s", s.Endpoint, s.owner(), state),
		s.wayOutFirst("Follow it with " + rollout("status", s.owner())),
	}
}

func (s situation) wrongPort() *cause {
	if !is(s.Result, finding.ServerNotListening) || s.pod == nil {
		return nil
	}
	declared := cmp.Or(strings.Join(s.pod.Ports, ", "), "none")
	what := fmt.Sprintf("%s has nothing listening on the Service's targetPort. The ports that its containers declare are: %s",
		s.Endpoint, declared)
	return &cause{what, s.Finding.Fix}
}
