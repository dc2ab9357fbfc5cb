package coldstart

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
)

// simulation is one cold start.
type simulation struct {
	*graph
	assumed assumption
	// exempt has the namespaces that a patch leaves out of each webhook.
	exempt map[*node][]string
	// steps has the round in which each node starts.
	steps map[*node]int
}

// play starts, round by round, whatever has nothing in its way.
func (g *graph) play(assumed assumption, exempt map[*node][]string) *simulation {
	s := &simulation{graph: g, assumed: assumed, exempt: exempt, steps: make(map[*node]int, len(g.nodes))}
	waiting := slices.Clone(g.nodes)
	for round, before := 1, -1; len(waiting) != before; round++ {
		before = len(waiting)
		waiting = slices.DeleteFunc(waiting, func(n *node) bool {
			starts := !slices.ContainsFunc(n.needs, func(needed need) bool { return s.metAt(needed) >= round })
			if starts {
				s.steps[n] = round
			}
			return starts
		})
	}
	return s
}

func (s *simulation) step(n *node) int {
	return cmp.Or(s.steps[n], never)
}

// metAt returns the round in which a need is met. It is 0 for one that does not apply.
func (s *simulation) metAt(needed need) int {
	if needed.when > s.assumed || needed.guard.action != nil && slices.Contains(s.exempt[needed.anyOf[0]], needed.guard.namespace) {
		return 0
	}
	earliest := never
	for _, n := range needed.anyOf {
		earliest = min(earliest, s.step(n))
	}
	return earliest
}

// wait is one node's for another that never starts.
type wait struct {
	from, on *node
	*need
}

// waits returns those of each node.
func (s *simulation) waits() map[*node][]wait {
	waits := map[*node][]wait{}
	for _, n := range s.nodes {
		for i := range n.needs {
			if needed := &n.needs[i]; s.metAt(*needed) == never {
				for _, other := range needed.anyOf {
					waits[n] = append(waits[n], wait{from: n, on: other, need: needed})
				}
			}
		}
	}
	return waits
}

// shortestCycle returns nil if everything starts. Every cycle has a webhook, and the result begins with one.
func (s *simulation) shortestCycle() (shortest []wait) {
	waits := s.waits()
	for _, n := range s.blocking {
		if cycle := path(waits, n, n); cycle != nil && (shortest == nil || len(cycle) < len(shortest)) {
			shortest = cycle
		}
		if n := len(shortest); n == 1 || n == 2 { // Those are a webhook's own, and none is simpler.
			break
		}
	}
	return shortest
}

// path returns the fewest waits that lead from one node to another, or nil.
func path(waits map[*node][]wait, from, to *node) (found []wait) {
	reachedBy := map[*node]wait{}
	for queue := []*node{from}; len(queue) > 0 && reachedBy[to].on == nil; queue = queue[1:] {
		for _, w := range waits[queue[0]] {
			if reachedBy[w.on].on == nil {
				reachedBy[w.on], queue = w, append(queue, w.on)
			}
		}
	}
	for last := reachedBy[to]; last.on != nil; last = reachedBy[last.from] {
		if found = append(found, last); last.from == from {
			break
		}
	}
	slices.Reverse(found)
	return found
}

// behind returns some nodes that never start, and all that wait for them.
func (s *simulation) behind(first ...*node) sets.Set[*node] {
	stuck := sets.New(first...)
	for before := 0; before != len(stuck); {
		before = len(stuck)
		for _, n := range s.nodes {
			if !stuck.Has(n) && s.needsAny(n.needs, stuck) {
				stuck.Insert(n)
			}
		}
	}
	return stuck
}

// needsAny reports whether one of some needs can be met only by nodes that are stuck.
func (s *simulation) needsAny(needs []need, stuck sets.Set[*node]) bool {
	return slices.ContainsFunc(needs, func(needed need) bool { return stuck.HasAll(needed.anyOf...) && s.metAt(needed) > 0 })
}

// heldUp counts the workloads that want Pods, and wait for any of some nodes. Those nodes do not count.
func (s *simulation) heldUp(by ...*node) (count int) {
	stuck := s.behind(by...)
	webhooks := slices.DeleteFunc(slices.Clone(s.blocking), func(n *node) bool { return !stuck.Has(n) })
	unreachable := sets.New[*workload.Workload]()
	for _, service := range s.Services {
		if s.firstInTheWay(webhooks, sliceRequests(service)) != nil {
			unreachable.Insert(s.selectedBy(service)...)
		}
	}
	for _, w := range s.Workloads {
		if isWanted(w) && !slices.Contains(by, s.providers[w]) && (unreachable.Has(w) || s.firstInTheWay(webhooks, podRequests(w)) != nil ||
			s.needsAny(s.platform(w), stuck)) {
			count++
		}
	}
	return count
}

// firstInTheWay returns the first of some webhooks that any of the requests has to pass, or nil.
func (s *simulation) firstInTheWay(webhooks []*node, requests []match.Request) *node {
	for _, n := range webhooks {
		result, r := n.firstMatch(requests)
		if result != match.No && assumptionFor(result) <= s.assumed && !slices.Contains(s.exempt[n], r.Namespace) {
			return n
		}
	}
	return nil
}
