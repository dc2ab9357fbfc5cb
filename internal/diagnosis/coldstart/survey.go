package coldstart

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// Item is a finding on a webhook configuration.
type Item struct {
	Target *target.Target
	*finding.Finding
	// HeldUp counts the other workloads that would not start.
	HeldUp int
}

// Stage is what starts at once.
type Stage struct {
	// Needed are the workloads that others wait for, and Webhooks are the entries that then work.
	Needed   []string `json:"needed,omitempty"`
	Webhooks []string `json:"webhooks,omitempty"`
	Others   int      `json:"others"`
}

// Survey is all that there is to say of a whole cluster.
type Survey struct {
	// Problems keep it from coming back, Undecided ones may, and Notes are about lesser outages.
	Problems, Undecided, Notes []Item
	// Order is empty if there is a problem.
	Order []Stage
}

// Survey needs an inventory of every workload.
func (a *Analysis) Survey() (s Survey) {
	g := a.graph
	played := []*simulation{g.play(always, nil), g.play(caRotated, nil), g.play(worstCase, nil)}
	for _, c := range a.Cycles {
		var members []*node
		for _, w := range c.waits {
			members = append(members, w.from)
		}
		item := c.cut.on.holding(c.Finding(), played[c.assumed].heldUp(members...))
		if c.Undecided() {
			s.Undecided = append(s.Undecided, item)
		} else {
			s.Problems = append(s.Problems, item)
		}
	}
	for _, n := range g.blocking {
		if n.absent == "" {
			s.Notes = append(s.Notes, g.notes(n)...)
		} else if held := played[always].heldUp(append([]*node{n}, n.servers...)...); held > 0 {
			status := finding.Command{"cainjector", "status", n.target.Kind.Name() + "/" + n.target.Key.Name}
			s.Problems = append(s.Problems, n.holding(finding.New(finding.NeverStarts, n.absent).WithCommands(status), held))
		}
	}
	if s.Problems = append(s.Problems, g.delays()...); len(s.Problems) == 0 {
		s.Order = played[always].order()
	}
	return s
}

func (h *webhook) item(f *finding.Finding) Item {
	return Item{Target: h.target, Finding: f.In([]string{h.field.Entry()})}
}

func (h *webhook) holding(f *finding.Finding, heldUp int) Item {
	others := "no other workload"
	if heldUp > 0 {
		others = text.Count(heldUp, "other workload")
	}
	item := h.item(f.WithEvidence("It would hold up " + others))
	item.HeldUp = heldUp
	return item
}

// order needs everything to start.
func (s *simulation) order() []Stage {
	latestFirst := slices.SortedStableFunc(slices.Values(s.blocking), func(a, b *node) int { return cmp.Compare(s.step(b), s.step(a)) })
	stages := map[int]*Stage{}
	for _, w := range s.Workloads {
		if !isWanted(w) {
			continue
		}
		after := 0
		if last := s.firstInTheWay(latestFirst, podRequests(w)); last != nil {
			after = s.step(last)
		}
		for _, needed := range s.platform(w) {
			after = max(after, s.metAt(needed))
		}
		if stages[after] = cmp.Or(stages[after], &Stage{}); s.providers[w] == nil {
			stages[after].Others++
		} else {
			stages[after].Needed = append(stages[after].Needed, s.providers[w].String())
		}
	}

	var order []Stage
	rounds := slices.Sorted(maps.Keys(stages))
	for _, round := range rounds {
		order = append(order, *stages[round])
	}
	for _, n := range s.blocking {
		if before, _ := slices.BinarySearch(rounds, s.step(n)); before > 0 && len(n.servers) > 0 && n.absent == "" {
			order[before-1].Webhooks = append(order[before-1].Webhooks, n.field.Entry())
		}
	}
	return order
}
