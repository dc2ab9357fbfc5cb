// Package coldstart works out whether a cluster comes back after every Pod has stopped and every Node was replaced: a workload
// starts once each fail-closed webhook in its way has. It is pure.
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

// maxCycles bounds the cycles of one analysis.
const maxCycles = 50

// Analysis is the outcome. It is not safe for concurrent use.
type Analysis struct {
	// Cycles are in the order in which their patches are to be applied. Together those break every cycle, unless More is true.
	Cycles []Cycle
	More   bool

	graph *graph
}

// Analyze takes all the webhook configurations. Once stop is closed, it and the methods of its result return early, and what they
// return is not to be used. stop may be nil.
func Analyze(targets []*target.Target, inventory workload.Inventory, stop <-chan struct{}) *Analysis {
	g := newGraph(targets, inventory, stop)
	a, exempt, lacksNodes := &Analysis{graph: g}, exemptions{}, g.LacksNodes()
	// The graver cycles come first, so that none is hidden by the patch for a lesser cycle.
	for _, assumed := range []assumption{always, newNodes, newNodes | worstCase, newNodes | worstCase | caRotated} {
		for !g.stopped() {
			s := g.play(assumed, exempt)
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
			a.Cycles = append(a.Cycles, Cycle{waits: waits, cut: cut, change: cut.on.changeFor(exempt[cut.on]), lacksNodes: lacksNodes})
		}
	}
	return a
}

// bestCut returns the wait on a cycle that its patch is to end. It prefers a wait after which the workload needs nothing more
// from that webhook, then a wait for the creation of Pods, and then the wait whose end leaves the fewest workloads unguarded.
func (s *simulation) bestCut(cycle []wait) wait {
	rank := func(w wait) []int {
		writesToo := slices.ContainsFunc(w.from.needs, func(other need) bool {
			return other.isOwnWrite() && other.anyOf[0] == w.on && !w.exemption.frees(&other)
		})
		return []int{penalty(writesToo), penalty(w.step != createPod), len(s.byNamespace[w.namespace])}
	}
	guards := slices.DeleteFunc(slices.Clone(cycle), func(w wait) bool { return !w.isGuard() })
	return slices.MinFunc(guards, func(a, b wait) int {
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

// Through returns the cycles that any of a target's fields is part of. A nil Analysis has none.
func (a *Analysis) Through(t *target.Target, fields ...target.Field) []Cycle {
	if a == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.Cycles), func(c Cycle) bool {
		return !slices.ContainsFunc(fields, func(f target.Field) bool { return c.waitOf(t, f) != nil })
	})
}

// BlocksItself says whether a field's server could not be replaced while calls through the field fail.
func (a *Analysis) BlocksItself(t *target.Target, f target.Field) match.Result {
	return a.onPresentNodes(func(s *simulation, all waits) bool {
		i := slices.IndexFunc(s.blocking, func(n *node) bool { return n.is(t, f) })
		return i >= 0 && all.path(s.blocking[i], s.blocking[i]) != nil
	})
}

// WaitsInCycle says whether a workload is on a cycle with a webhook that another workload serves.
func (a *Analysis) WaitsInCycle(w *workload.Workload) match.Result {
	return a.onPresentNodes(func(s *simulation, all waits) bool {
		i := slices.IndexFunc(s.nodes, func(n *node) bool {
			return n.workload != nil && n.workload.Kind == w.Kind && n.workload.Key() == w.Key()
		})
		return i >= 0 && slices.ContainsFunc(all[i], func(other wait) bool {
			return other.on.webhook != nil && !slices.Contains(other.on.servers, other.from) && all.path(other.on, other.from) != nil
		})
	})
}

// RefusesRestart reports whether a webhook that is down would refuse a rollout restart of a workload, even after the cycles' patches.
func (a *Analysis) RefusesRestart(w *workload.Workload) bool {
	update := &match.Action{Operation: admission.Update, Resource: appsv1.SchemeGroupVersion.WithResource(w.Kind + "s"), Namespaced: true}
	return slices.ContainsFunc(a.graph.closed, func(n *node) bool {
		isDown := len(n.servers) > 0 && !slices.ContainsFunc(n.servers, func(server *node) bool { return hasReadyPod(server.workload) })
		leftOut := slices.ContainsFunc(a.Cycles, func(c Cycle) bool { return c.cut.on == n && c.cut.exemption.namespace == w.Object.Namespace })
		return isDown && !leftOut && n.matcher.Selects(match.Request{Action: update, Namespace: w.Object.Namespace}) != match.No
	})
}

// onPresentNodes says whether something holds whenever Pods start on the Nodes that there are, only in the worst case, or never.
func (a *Analysis) onPresentNodes(holds func(*simulation, waits) bool) match.Result {
	if a == nil || len(a.Cycles) == 0 {
		return match.No
	}
	if s := a.graph.play(always, nil); holds(s, s.waits()) {
		return match.Yes
	}
	if s := a.graph.play(worstCase|caRotated, nil); holds(s, s.waits()) {
		return match.Undecided
	}
	return match.No
}
