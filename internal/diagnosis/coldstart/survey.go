package coldstart

import (
	"slices"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// WebhookFinding is a finding on a webhook configuration, with its effect on a cold start.
type WebhookFinding struct {
	Target *target.Target
	*finding.Finding
	// HeldUp counts the other workloads that would not start.
	HeldUp int
	// BacksOff is true if a ReplicaSet would be refused its Pods.
	BacksOff bool
}

// Survey is everything that preflight reports on a cluster.
type Survey struct {
	// Webhooks counts the admission webhooks. AssumedUp names the fail-closed webhooks whose servers are not workloads of
	// the cluster.
	Webhooks  int
	AssumedUp []string
	// Problems keep the cluster from coming back, Undecided findings may, and Notes are about lesser risks.
	Problems, Undecided, Notes []WebhookFinding
	// Order is the order in which the workloads start. It is empty if there is a problem.
	Order []Stage
}

// surveyor builds a Survey.
type surveyor struct {
	Survey
	*graph
	groups []*dependents
	// certain simulates only the needs that are known, and worst simulates the undecided needs too.
	certain, worst *simulation
}

// Survey reports on the whole cluster. The analysis must have been made from an inventory of every workload.
func (a *Analysis) Survey() Survey {
	g := a.graph
	s := &surveyor{graph: g, groups: g.dependents(), certain: g.simulate(newNodes, nil), worst: g.simulate(newNodes|worstCase, nil)}
	s.Webhooks = len(g.failClosed) + len(g.failOpen)
	for _, c := range a.Cycles {
		s.addCycle(c)
	}
	for _, n := range g.failClosed {
		if g.stopped() {
			return Survey{}
		}
		s.addServer(n)
		if !slices.ContainsFunc(a.Cycles, func(c Cycle) bool { return c.cut.on == n && c.cut.exemption.unnamedPods }) {
			s.addUnnamedPods(n)
		}
	}
	s.addDelays()
	if len(s.Problems) == 0 {
		s.Order = s.certain.order(s.groups)
	}
	return s.Survey
}

func (s *surveyor) addCycle(c Cycle) {
	var members []*node
	for _, w := range c.edges {
		members = append(members, w.from)
	}
	item := c.cut.on.findingHoldingUp(c.Finding(), s.simulate(c.assumed(), nil).heldUp(s.groups, members...))
	item.BacksOff = c.BacksOff()
	switch {
	case c.NeedsRotation():
		s.Notes = append(s.Notes, item)
	case c.Undecided():
		s.Undecided = append(s.Undecided, item)
	default:
		s.Problems = append(s.Problems, item)
	}
}

// addServer reports a webhook whose server would not start, or may not start. The finding is only a note if no workload
// waits for the webhook.
func (s *surveyor) addServer(n *node) {
	if s.isAssumedUp(n.webhook) {
		s.AssumedUp = append(s.AssumedUp, n.field.Entry())
	}
	found := s.whyNoStart(n.webhook)
	if found == nil && s.worst.rounds[n.index] != never { // A cycle would explain why the server is down.
		found = s.whyNotReady(n.webhook)
	}
	if found == nil {
		return
	}
	down := append([]*node{n}, n.servers...)
	switch certain, worst := s.certain.heldUp(s.groups, down...), s.worst.heldUp(s.groups, down...); {
	case certain > 0 && found.Is(finding.NeverStarts):
		s.Problems = append(s.Problems, n.findingHoldingUp(found, certain))
	case worst > 0:
		item := n.newFinding(found.WithEvidence(text.Count(worst, "other workload") + " may be blocked too"))
		item.HeldUp = worst
		s.Undecided = append(s.Undecided, item)
	case found.Is(finding.NeverStarts):
		s.Notes = append(s.Notes, n.findingHoldingUp(found, 0))
	}
}

// addUnnamedPods reports a webhook whose matchConditions fail on Pods that have no name yet. The API server refuses those
// Pods even while the webhook is up.
func (s *surveyor) addUnnamedPods(n *node) {
	refused := 0
	for _, group := range s.groups {
		if slices.ContainsFunc(group.needs, func(needed need) bool { return needed.exemption.unnamedPods && needed.anyOf[0] == n }) {
			refused += group.count
		}
	}
	if refused > 0 {
		found := finding.New(finding.ConditionReadsName).WithReason(finding.MatchConditionFailed)
		item := n.findingHoldingUp(found.FixedBy(n.patch(n.readGenerateName())), refused)
		item.BacksOff = true
		s.Problems = append(s.Problems, item)
	}
}

func (h *webhook) newFinding(f *finding.Finding) WebhookFinding {
	return WebhookFinding{Target: h.target, Finding: f.ForWebhooks([]string{h.field.Entry()})}
}

func (h *webhook) findingHoldingUp(f *finding.Finding, heldUp int) WebhookFinding {
	others := "No other workload would be blocked"
	if heldUp > 0 {
		others = text.Count(heldUp, "other workload") + " would be blocked too"
	}
	item := h.newFinding(f.WithEvidence(others))
	item.HeldUp = heldUp
	return item
}
