package diagnose

import (
	"slices"
	"strings"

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
func (s situation) ownPods() (target.PodLabels, bool) {
	pods := target.PodLabels{Namespace: s.Server.Service.Namespace, NamespaceLabels: s.evidence.NamespaceLabels}
	switch {
	case s.owner() != nil:
		pods.Labels = s.owner().PodLabels
	case s.pod != nil:
		pods.Labels = s.pod.Labels
	case len(s.evidence.Workloads) > 0:
		pods.Labels = s.evidence.Workloads[0].PodLabels
	case len(s.evidence.Selected) > 0:
		pods.Labels = s.evidence.Selected[0].Labels
	}
	return pods, s.Server.IsService() && (s.Endpoint.Pod.Namespace == pods.Namespace || len(s.seen.Selector) > 0)
}

// blocksOwnPods says whether calls through any of the result's fields stand between the server and new Pods.
func (s situation) blocksOwnPods() (match target.Match) {
	pods, _ := s.ownPods()
	for _, f := range s.Fields {
		match = max(match, f.BlocksPods(pods))
	}
	return match
}

// blockingFields returns those that are certain to do so.
func (s situation) blockingFields() []target.Field {
	pods, known := s.ownPods()
	return slices.DeleteFunc(slices.Clone(s.Fields), func(f target.Field) bool { return !known || f.BlocksPods(pods) != target.Yes })
}

// ownPodsRemarks is for a server that has a ready endpoint. With none, the same is a cause.
func (s situation) ownPodsRemarks() (remarks []*finding.Finding) {
	if s.Endpoint.Address == "" {
		return nil
	}
	for _, found := range target.FindInEach(s.blockingFields(),
		func(f target.Field) []*finding.Finding { return []*finding.Finding{OwnPodsFinding(f)} }) {
		remarks = append(remarks, found.Named())
	}
	return remarks
}

// wayOut works during the deadlock, because a webhook configuration is never sent to webhooks.
func (s situation) wayOut(blocking []target.Field) string {
	type entry struct {
		Name              string                `json:"name"`
		NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
	}
	var entries []entry
	for _, f := range blocking {
		entries = append(entries, entry{f.Entry(), f.Webhook.SelectorWithout(s.Server.Service.Namespace)})
	}
	return "Let its own Pods through, for good, by the namespaceSelector in " +
		kubectl("patch %s -p %s", s.targetName(), quotedJSON(map[string][]entry{"webhooks": entries}))
}

// wayOutFirst puts the way out before a fix that needs new Pods, if the failing webhook would block them.
func (s situation) wayOutFirst(fix string) string {
	if blocking := s.blockingFields(); len(blocking) > 0 {
		return strings.TrimSuffix(s.wayOut(blocking)+". "+fix, ". ")
	}
	return fix
}
