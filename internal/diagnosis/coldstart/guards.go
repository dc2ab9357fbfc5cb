package coldstart

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
)

const unknownMatch = "that webhook's conditions and selectors match the request, which cannot be told in advance"

// guards returns a need for each webhook that guards any of the requests. The requests must all be in the same namespace.
func (g *graph) guards(requests []startupRequest) (needs []need) {
	for i, n := range g.blocking {
		if g.stopped() {
			break
		}
		needs = append(needs, n.guard(g.blocking[i:i+1], requests)...)
	}
	return needs
}

// guard returns the need on this webhook for the first request that it is certain to guard, or else for the first request
// that it may guard. If a matchCondition fails on a Pod that has no name yet, a need for that failure comes first. self
// holds the webhook's node.
func (h *webhook) guard(self []*node, requests []startupRequest) (needs []need) {
	var doubtful []need
	for _, r := range requests {
		fails, result := h.matcher.FailsWithoutName(r.AdmissionRequest)
		if fails {
			needs = []need{{
				anyOf: self, why: "whose matchConditions fail on the creation of its Pods, which have no name yet",
				step: r.step, namespace: r.Namespace, exemption: exemption{unnamedPods: true},
			}}
		} else {
			result = h.matcher.Match(r.AdmissionRequest)
		}
		if result == match.No {
			continue
		}
		found := need{
			anyOf: self, when: r.step.when, why: r.step.why,
			step: r.step, namespace: r.Namespace, exemption: exemption{namespace: r.Namespace, nodes: r.Namespace == ""},
		}.onlyIf(r.condition)
		if result == match.Undecided {
			found = found.onlyIf(unknownMatch)
		}
		if found.condition == "" {
			return append(needs, found)
		} else if doubtful == nil {
			doubtful = []need{found}
		}
	}
	return append(needs, doubtful...)
}

// nodeGuards returns a need for each webhook that guards the requests of a new Node. New Nodes are assumed to have the same
// labels as the existing Nodes.
func (g *graph) nodeGuards(needsReadyNode bool) (needs []need) {
	nodeLabels := g.nodeLabels()
	for i, n := range g.blocking {
		if !blocksAny(n.field, joinSteps...) {
			continue
		}
		var found []need
		for _, set := range nodeLabels {
			if !g.stopped() {
				found = append(found, n.guard(g.blocking[i:i+1], nodeRequests(set, needsReadyNode))...)
			}
		}
		certain := slices.DeleteFunc(slices.Clone(found), func(f need) bool { return f.condition != "" })
		if len(certain) == len(nodeLabels) {
			needs = append(needs, certain[0])
		} else if len(found) > 0 {
			needs = append(needs, append(certain, found...)[0].onlyIf("its Pods run on the Nodes that the webhook selects"))
		}
	}
	return append(needs, g.guards(heartbeatRequests())...)
}

// nodeLabels returns the labels of each Node. If no Node is known, it returns a single nil set, which stands for unknown
// labels.
func (g *graph) nodeLabels() (all []labels.Set) {
	for _, n := range g.Nodes {
		all = append(all, n.Labels)
	}
	if len(all) == 0 {
		return []labels.Set{nil}
	}
	return all
}
