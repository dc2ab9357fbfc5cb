package coldstart

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
)

// notes says what lesser outages a fail-closed webhook would make worse.
func (g *graph) notes(n *node) (items []Item) {
	if len(n.servers) == 0 {
		return nil
	}
	if n.matcher.Match(newRequest(createNode, kubelet, "", someNode, labels.Set{})) == match.Yes {
		failOpen := n.patch("Let it fail open. Nothing of it is then enforced while it is down", `"failurePolicy":"Ignore"`)
		items = append(items, n.item(finding.New(finding.BlocksNodes).FixedBy(failOpen)))
	}
	if weaknesses := g.weaknesses(n.webhook); len(weaknesses) > 0 && match.Rules(n.field.Webhook, createPod) {
		items = append(items, n.item(finding.New(finding.DrainRisk).WithEvidence(weaknesses...)))
	}
	return items
}

func (g *graph) weaknesses(h *webhook) (found []string) {
	var replicas int32
	budgeted := g.Budgets == nil
	for _, server := range h.servers {
		w := server.workload
		if w.Kind == workload.DaemonSet || w.Kind == "" { // A drain leaves the former alone, and too little is known of the latter.
			return nil
		}
		replicas += w.Replicas
		budgeted = budgeted || slices.ContainsFunc(g.Budgets[w.Object.Namespace], func(s labels.Selector) bool { return s.Matches(w.PodLabels) })
	}
	pods := g.Pods[h.service]
	if replicas == 1 {
		found = append(found, "It has one replica")
	} else if g.SeveralNodes && len(pods) > 1 && pods[0].Node != "" &&
		!slices.ContainsFunc(pods, func(p *workload.Pod) bool { return p.Node != pods[0].Node }) {
		found = append(found, "All its Pods are on the node "+pods[0].Node)
	}
	if !budgeted {
		found = append(found, "It has no PodDisruptionBudget")
	}
	return found
}
