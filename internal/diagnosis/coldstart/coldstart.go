// Package coldstart works out whether a cluster comes back after every Pod has stopped: a workload starts once each
// fail-closed webhook in its way has. It is pure.
package coldstart

import (
	"cmp"
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/target"
)

// maxCycles bounds those of one analysis.
const maxCycles = 50

// Analysis is the outcome. Only Survey is not safe for concurrent use.
type Analysis struct {
	// Cycles are in the order in which their patches are to be applied. Together those break every cycle, unless More is true.
	Cycles []Cycle
	More   bool

	graph *graph
}

// Analyze takes all the webhook configurations.
func Analyze(targets []*target.Target, inventory workload.Inventory) *Analysis {
	a, exempt := &Analysis{graph: newGraph(targets, inventory)}, map[*node][]string{}
	for _, assumed := range []assumption{always, caRotated, worstCase} {
		for {
			waits := a.graph.play(assumed, exempt).shortestCycle()
			if waits == nil {
				break
			} else if a.More = len(a.Cycles) == maxCycles; a.More {
				return a
			}
			cut := a.graph.cheapestCut(waits)
			exempt[cut.on] = append(exempt[cut.on], cut.guard.namespace)
			a.Cycles = append(a.Cycles, Cycle{waits: waits, assumed: assumed, cut: cut, exempt: slices.Clone(exempt[cut.on])})
		}
	}
	return a
}

// cheapestCut returns the wait for a webhook whose end leaves the fewest workloads unguarded. Every cycle has such a wait.
func (g *graph) cheapestCut(waits []wait) wait {
	guards := slices.DeleteFunc(slices.Clone(waits), func(w wait) bool { return w.guard.action == nil })
	return slices.MinFunc(guards, func(a, b wait) int {
		x, y := a.guard.namespace, b.guard.namespace
		return cmp.Or(cmp.Compare(len(g.byNamespace[x]), len(g.byNamespace[y])), cmp.Compare(x, y))
	})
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
		return !slices.ContainsFunc(c.waits, func(w wait) bool {
			return slices.ContainsFunc(fields, func(f target.Field) bool { return w.from.is(t, f) })
		})
	})
}

// BlocksItself says whether a field's server could not be replaced while calls through the field fail.
func (a *Analysis) BlocksItself(t *target.Target, f target.Field) match.Result {
	return a.worst(func(s *simulation, waits map[*node][]wait) bool {
		i := slices.IndexFunc(s.blocking, func(n *node) bool { return n.is(t, f) })
		return i >= 0 && path(waits, s.blocking[i], s.blocking[i]) != nil
	})
}

// WaitsInCycle says whether a workload is on a cycle with a webhook that another workload serves.
func (a *Analysis) WaitsInCycle(w *workload.Workload) match.Result {
	return a.worst(func(s *simulation, waits map[*node][]wait) bool {
		i := slices.IndexFunc(s.nodes, func(n *node) bool {
			return n.workload != nil && n.workload.Kind == w.Kind && n.workload.Key() == w.Key()
		})
		return i >= 0 && slices.ContainsFunc(waits[s.nodes[i]], func(other wait) bool {
			return other.on.webhook != nil && !slices.Contains(other.on.servers, other.from) && path(waits, other.on, other.from) != nil
		})
	})
}

// worst says whether something holds of every cold start, only of the worst case, or of none.
func (a *Analysis) worst(holds func(*simulation, map[*node][]wait) bool) match.Result {
	if a == nil || len(a.Cycles) == 0 {
		return match.No
	}
	for _, result := range []match.Result{match.Yes, match.Undecided} {
		if s := a.graph.play(assumptionFor(result), nil); holds(s, s.waits()) {
			return result
		}
	}
	return match.No
}
