package coldstart

import (
	"math"
	"slices"
)

// never is the round of a node that does not start.
const never = math.MaxInt

// exemptions has the changes that the patches make to each webhook, in order.
type exemptions map[*node][]exemption

// simulation is one simulated cold start.
type simulation struct {
	*graph
	assumed assumption
	exempt  exemptions
	// rounds has the round in which each node starts, by its index.
	rounds []int
}

// simulate simulates a cold start. In each round it starts every node whose needs were met in earlier rounds, until no further
// node starts.
func (g *graph) simulate(assumed assumption, exempt exemptions) *simulation {
	s := &simulation{graph: g, assumed: assumed, exempt: exempt, rounds: slices.Repeat([]int{never}, len(g.nodes))}
	// met counts how many of each node's leading needs are met. A need that is met stays met, and is not checked again.
	met := make([]int, len(g.nodes))
	for round, progress := 1, true; progress; round++ {
		progress = false
		for i, n := range g.nodes {
			for met[i] < len(n.needs) && s.metAt(&n.needs[met[i]]) < round {
				met[i]++
			}
			if met[i] == len(n.needs) && s.rounds[i] == never {
				s.rounds[i], progress = round, true
			}
		}
	}
	return s
}

// applies reports whether a need holds under the simulation's assumptions and patches.
func (s *simulation) applies(needed *need) bool {
	return s.assumed.includes(needed.when) &&
		!slices.ContainsFunc(s.exempt[needed.anyOf[0]], func(e exemption) bool { return e.frees(needed) })
}

// metAt returns the round in which a need is met. It is 0 for a need that does not apply.
func (s *simulation) metAt(needed *need) int {
	if !s.applies(needed) {
		return 0
	}
	earliest := never
	for _, n := range needed.anyOf {
		earliest = min(earliest, s.rounds[n.index])
	}
	return earliest
}

// blockedEdge records that from needs on, which never starts.
type blockedEdge struct {
	from, on *node
	*need
}

// blockedEdges has the blocked edges from each node, by the node's index.
type blockedEdges [][]blockedEdge

func (s *simulation) blockedEdges() blockedEdges {
	all := make(blockedEdges, len(s.nodes))
	for _, n := range s.nodes {
		for i := range n.needs {
			if needed := &n.needs[i]; s.metAt(needed) == never {
				for _, other := range needed.anyOf {
					all[n.index] = append(all[n.index], blockedEdge{from: n, on: other, need: needed})
				}
			}
		}
	}
	return all
}

// shortestCycle returns the shortest cycle of blocked edges, or nil if everything starts. Every cycle has a webhook, and the
// result begins with that webhook.
func (s *simulation) shortestCycle() (shortest []blockedEdge) {
	const ownCycle = 2 // A webhook and its own server. No cycle is shorter.
	all := s.blockedEdges()
	for _, n := range s.failClosed {
		cycle := all.path(n, n)
		if cycle != nil && (shortest == nil || len(cycle) < len(shortest)) {
			shortest = cycle
		}
		if shortest != nil && len(shortest) <= ownCycle || s.stopped() {
			break
		}
	}
	return shortest
}

// path returns the shortest chain of blocked edges from one node to another, or nil.
func (all blockedEdges) path(from, to *node) (found []blockedEdge) {
	reachedBy := make([]blockedEdge, len(all))
	for queue := []*node{from}; len(queue) > 0 && reachedBy[to.index].on == nil; queue = queue[1:] {
		for _, w := range all[queue[0].index] {
			if reachedBy[w.on.index].on == nil {
				reachedBy[w.on.index], queue = w, append(queue, w.on)
			}
		}
	}
	for last := reachedBy[to.index]; last.on != nil; last = reachedBy[last.from.index] {
		found = append(found, last)
		if last.from == from {
			break
		}
	}
	slices.Reverse(found)
	return found
}

// blockedBy reports, by index, which nodes cannot start if the nodes in first never start. That includes the nodes in first.
func (s *simulation) blockedBy(first []*node) (stuck []bool) {
	stuck = make([]bool, len(s.nodes))
	for _, n := range first {
		stuck[n.index] = true
	}
	for progress := true; progress; {
		progress = false
		for i, n := range s.nodes {
			if !stuck[i] && s.needsAny(n.needs, stuck) {
				stuck[i], progress = true, true
			}
		}
	}
	return stuck
}

// needsAny reports whether any of the needs can be met only by nodes that are stuck.
func (s *simulation) needsAny(needs []need, stuck []bool) bool {
	for i := range needs {
		if !slices.ContainsFunc(needs[i].anyOf, func(n *node) bool { return !stuck[n.index] }) && s.applies(&needs[i]) {
			return true
		}
	}
	return false
}
