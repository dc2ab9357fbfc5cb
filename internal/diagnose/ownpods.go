package diagnose

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// OwnPodsFinding is the remark on a webhook that blocks the creation of its own Pods.
func OwnPodsFinding(f target.Field) *finding.Finding {
	return finding.New(finding.BlocksOwnPods,
		"The webhook fails closed and matches the creation of its own Pods, so once they are gone they cannot come back").
		WithFix("Give it the namespaceSelector %s", toJSON(f.Webhook.SelectorWithout(f.Server.Service.Namespace)))
}

// ownPods returns what is known of the labels of the server's Pods. It reports false if the server is not known to have any.
func (f facts) ownPods() (target.PodLabels, bool) {
	pods := target.PodLabels{Namespace: f.Server.Service.Namespace, NamespaceLabels: f.evidence.NamespaceLabels}
	switch {
	case f.owner() != nil:
		pods.Labels = f.owner().PodLabels
	case f.pod != nil:
		pods.Labels = f.pod.Labels
	case len(f.evidence.Workloads) > 0:
		pods.Labels = f.evidence.Workloads[0].PodLabels
	case len(f.evidence.Selected) > 0:
		pods.Labels = f.evidence.Selected[0].Labels
	}
	return pods, f.Server.IsService() && (f.Endpoint.Pod.Namespace == pods.Namespace || len(f.seen.Selector) > 0)
}

// ownPodsMatch says whether calls through any of the result's fields stand between the server and new Pods.
func (f facts) ownPodsMatch() (match target.Match) {
	pods, _ := f.ownPods()
	for _, field := range f.Fields {
		match = max(match, field.BlocksPods(pods))
	}
	return match
}

// blockingFields returns those that are certain to do so.
func (f facts) blockingFields() []target.Field {
	pods, known := f.ownPods()
	return slices.DeleteFunc(slices.Clone(f.Fields), func(field target.Field) bool { return !known || field.BlocksPods(pods) != target.Yes })
}

// ownPodsRemarks is for a server that has a ready endpoint. With none, the same is a cause.
func (f facts) ownPodsRemarks() (remarks []*finding.Finding) {
	if f.Endpoint.Address == "" {
		return nil
	}
	for _, found := range target.FindInEach(f.blockingFields(),
		func(field target.Field) []*finding.Finding { return []*finding.Finding{OwnPodsFinding(field)} }) {
		remarks = append(remarks, found.Named())
	}
	return remarks
}

// admitOwnPods returns what must come before any fix that needs new Pods. It is zero unless the failing webhook would block them.
// It works even then, because a webhook configuration is never sent to webhooks.
func (f facts) admitOwnPods() finding.Fix {
	type entry struct {
		Name              string                `json:"name"`
		NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
	}
	var entries []entry
	for _, field := range f.blockingFields() {
		entries = append(entries, entry{field.Entry(), field.Webhook.SelectorWithout(f.Server.Service.Namespace)})
	}
	if len(entries) == 0 {
		return finding.Fix{}
	}
	return f.inTarget(finding.NewFix("Let its own Pods through, for good, by a namespaceSelector",
		f.onTarget("patch", "-p", toJSON(map[string][]entry{"webhooks": entries}))),
		"leave the namespace "+f.Server.Service.Namespace+" out of its namespaceSelector")
}

// blocksOwnPods is the cause if no Pod can be created. If the Pods exist and are not ready, it is what stands in the way of new ones.
func blocksOwnPods(f facts) *cause {
	if !f.Finding.Is(finding.NoEndpoints) || len(f.blockingFields()) == 0 {
		return nil
	}
	const deadlock = "The webhook blocks its own Pods: it fails closed and matches their creation, so none can be created while none is ready"
	c := noReadyPod(f)
	switch {
	case c == nil:
		c = &cause{text: deadlock}
	case len(f.evidence.Selected) > 0:
		c.evidence = append(c.evidence, deadlock)
	default:
		c.text, c.evidence = deadlock, append([]string{c.text}, c.evidence...)
	}
	c.fix = f.admitOwnPods().Then(c.fix)
	return c
}
