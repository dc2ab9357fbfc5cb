package inspect

import (
	"cmp"
	"context"

	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
)

// maxInjectRounds allows for a write, a release of ownership, and a few conflicts.
const maxInjectRounds = 6

// Injection is what Inject did.
type Injection struct {
	// Written has the status of each target as it was just before a write, so that its Add and Drop say what changed.
	Written []Status
	// Result is how the targets stand afterwards.
	Result
}

// Inject makes the writes that are due to a session's targets, and then reads them again.
// Each plan is made from live reads, and each patch fails if its target has changed since.
func Inject(ctx context.Context, s *Session) (done Injection, _ error) {
	failures := map[resolve.ObjectID]*finding.Finding{}
	for round := 0; ; round++ {
		e, err := s.run(ctx)
		if err != nil {
			return done, err
		}
		again := false
		for n, i := range e.items {
			t := i.decision.Target
			if t == nil || !t.Managed || i.State == plan.StateUnknown {
				continue
			}
			id := resolve.TargetID(t)
			if last := failures[id]; round == maxInjectRounds || last != nil && !last.Is(finding.WriteFailed) {
				if i.State == plan.StateOutOfDate {
					e.items[n].findings.Problem = cmp.Or(last, i.findings.Problem)
				}
				continue
			}
			sent, problem, err := e.write(ctx, i.decision)
			if err != nil {
				return done, err
			}
			if failures[id], again = problem, again || sent; sent && problem == nil && len(i.decision.Plan.Edits) > 0 {
				done.Written = append(done.Written, statuses([]item{i}, e.Time)...)
			}
		}
		if !again {
			done.Result, done.Statuses = e.Result, statuses(e.items, e.Time)
			return done, nil
		}
	}
}

func (e *evaluation) write(ctx context.Context, d reconcile.Decision) (sent bool, problem *finding.Finding, _ error) {
	served, err := targetclient.Discover(ctx, e.config.Client, d.Target.Kind)
	if err != nil {
		return false, nil, err
	}
	client, err := targetclient.New(e.config.Client, d.Target.Kind, served)
	if err != nil {
		return false, nil, err
	}
	d.Resolved.Policy.YieldToAppliers = d.Target.Kind.Name() != target.KindCustomResourceDefinition
	sent, problem = reconcile.WriteOnce(ctx, client, reconcile.Decide(d.Target, d.Resolved, d.Now))
	return sent, problem, nil
}
