// Package coldstart works out whether a cluster comes back after every Pod has stopped and every Node has been replaced. It
// simulates the start: a workload starts once every fail-closed webhook that guards its requests has started.
//
// preflight and check print its analysis, and package cause uses it to explain a deadlock. It is pure: package workload
// reads its input.
package coldstart

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apiserver/pkg/admission"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/target"
)

// maxCycles is the most cycles that one analysis reports.
const maxCycles = 50

// Analysis holds the cycles that would block a cold start. It is not safe for concurrent use.
type Analysis struct {
	// Cycles are in the order in which to apply their patches. Together the patches break every cycle, unless More is true.
	Cycles []Cycle
	More   bool

	graph *graph
}

// Analyze finds the cycles among all the cluster's webhook configurations. Once stop is closed, Analyze and the methods of
// its result return early, and their results are incomplete. stop may be nil.
func Analyze(targets []*target.Target, inventory workload.Inventory, stop <-chan struct{}) *Analysis {
	g := newGraph(targets, inventory, stop)
	a, exempt, lacksNodes := &Analysis{graph: g}, exemptions{}, g.LacksNodes()
	// Look for the most certain cycles first, so that the patch for a less certain cycle does not hide them.
	for _, assumed := range []assumption{always, newNodes, newNodes | worstCase, newNodes | worstCase | caRotated} {
		for !g.stopped() {
			s := g.simulate(assumed, exempt)
			waits := s.shortestCycle()
			if waits == nil {
				break
			}
			if len(a.Cycles) == maxCycles {
				a.More = true
				return a
			}
			cut := s.bestCut(waits)
			exempt[cut.on] = append(exempt[cut.on], cut.exemption)
			a.Cycles = append(a.Cycles, Cycle{edges: waits, cut: cut, change: cut.on.changeFor(exempt[cut.on]), lacksNodes: lacksNodes})
		}
	}
	return a
}

// bestCut returns the edge of a cycle that the cycle's patch should remove. It prefers an edge after which the workload
// needs nothing more from that webhook, then an edge for the creation of Pods, and then the edge whose removal leaves the
// fewest workloads unguarded.
func (s *simulation) bestCut(cycle []blockedEdge) blockedEdge {
	rank := func(w blockedEdge) []int {
		writesToo := slices.ContainsFunc(w.from.needs, func(other need) bool {
			return other.isOwnWrite() && other.anyOf[0] == w.on && !w.exemption.frees(&other)
		})
		return []int{penalty(writesToo), penalty(w.step != createPod), len(s.byNamespace[w.namespace])}
	}
	guards := slices.DeleteFunc(slices.Clone(cycle), func(w blockedEdge) bool { return !w.isGuard() })
	return slices.MinFunc(guards, func(a, b blockedEdge) int {
		return cmp.Or(slices.Compare(rank(a), rank(b)), cmp.Compare(a.namespace, b.namespace))
	})
}

func penalty(applies bool) int {
	if applies {
		return 1
	}
	return 0
}

func (n *node) is(t *target.Target, f target.Field) bool {
	return n.webhook != nil && n.target.Kind.Name() == t.Kind.Name() && n.target.Key == t.Key && n.field.Pointer == f.Pointer
}

// Through returns the cycles that any of a target's fields is part of. A nil Analysis has no cycles.
func (a *Analysis) Through(t *target.Target, fields ...target.Field) []Cycle {
	if a == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.Cycles), func(c Cycle) bool {
		return !slices.ContainsFunc(fields, func(f target.Field) bool { return c.edgeFrom(t, f) != nil })
	})
}

// BlocksItself says whether a field's webhook, while its calls fail, would block the replacement of its own server.
func (a *Analysis) BlocksItself(t *target.Target, f target.Field) match.Certainty {
	return a.onPresentNodes(func(s *simulation, all blockedEdges) bool {
		i := slices.IndexFunc(s.blocking, func(n *node) bool { return n.is(t, f) })
		return i >= 0 && all.path(s.blocking[i], s.blocking[i]) != nil
	})
}

// WaitsInCycle says whether a workload is on a cycle with a webhook that another workload serves.
func (a *Analysis) WaitsInCycle(w *workload.Workload) match.Certainty {
	return a.onPresentNodes(func(s *simulation, all blockedEdges) bool {
		i := slices.IndexFunc(s.nodes, func(n *node) bool {
			return n.workload != nil && n.workload.Kind == w.Kind && n.workload.Key() == w.Key()
		})
		return i >= 0 && slices.ContainsFunc(all[i], func(other blockedEdge) bool {
			return other.on.webhook != nil && !slices.Contains(other.on.servers, other.from) && all.path(other.on, other.from) != nil
		})
	})
}

// RefusesRestart reports whether a webhook that is down would refuse a rollout restart of a workload, even after the cycles'
// patches have been applied.
func (a *Analysis) RefusesRestart(w *workload.Workload) bool {
	update := &match.Action{Operation: admission.Update, Resource: appsv1.SchemeGroupVersion.WithResource(w.Kind + "s"), Namespaced: true}
	return slices.ContainsFunc(a.graph.failClosed, func(n *node) bool {
		isDown := len(n.servers) > 0 && !slices.ContainsFunc(n.servers, func(server *node) bool { return hasReadyPod(server.workload) })
		leftOut := slices.ContainsFunc(a.Cycles, func(c Cycle) bool { return c.cut.on == n && c.cut.exemption.namespace == w.Object.Namespace })
		return isDown && !leftOut && n.matcher.Selects(match.AdmissionRequest{Action: update, Namespace: w.Object.Namespace}) != match.No
	})
}

// onPresentNodes simulates a start of all Pods on the existing Nodes. It returns Yes if holds is true for certain, Undecided
// if holds is true only in the worst case, and No otherwise.
func (a *Analysis) onPresentNodes(holds func(*simulation, blockedEdges) bool) match.Certainty {
	if a == nil || len(a.Cycles) == 0 {
		return match.No
	}
	if s := a.graph.simulate(always, nil); holds(s, s.blockedEdges()) {
		return match.Yes
	}
	if s := a.graph.simulate(worstCase|caRotated, nil); holds(s, s.blockedEdges()) {
		return match.Undecided
	}
	return match.No
}
