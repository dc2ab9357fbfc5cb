package inject

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/cli/installed"
	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/inspect"
)

// maxRounds is the most times that the targets are read and written. It allows for a write, a release of ownership, and a
// few conflicts.
const maxRounds = 6

// outcome is what the command did.
type outcome struct {
	// written has each target as it was just before a write, so that its Add and Drop say what changed.
	written []inspect.TargetStatus
	// items are the targets after the writes. failures has the reason why the latest write to each target failed.
	items    []inspect.TargetStatus
	failures map[string]*finding.Finding
	// notChecked has a sentence on each thing that could not be found out.
	notChecked []string
}

// writer makes the daemon's writes.
type writer struct {
	client           *kube.Client
	dryRun           bool
	releaseOwnership []string
	unconfirmed      installed.Records
}

// inject makes the writes that are due, and then reads the targets again.
// Each plan is made from live reads, and each patch fails if its target has changed since.
func (w writer) inject(ctx context.Context, inspector *inspect.Inspector) (outcome, error) {
	done := outcome{failures: map[string]*finding.Finding{}}
	backoff := kube.Backoff()
	for round, again := 0, true; again; round++ {
		// A write may have been refused by a webhook whose bundle has just been written. The API server takes a moment to
		// use the new bundle.
		if slices.ContainsFunc(slices.Collect(maps.Values(done.failures)), func(f *finding.Finding) bool { return f.Is(finding.WriteFailed) }) {
			kube.Sleep(ctx, clock.RealClock{}, backoff.Step())
		}
		report, err := inspector.Run(ctx)
		done.items, done.notChecked, again = report.Targets, report.NotChecked, false
		for _, item := range report.Targets {
			done.failures[item.Path()] = cmp.Or(w.withheld(item.Decision), done.failures[item.Path()])
		}
		if err != nil || w.dryRun || round == maxRounds {
			return done, err
		}
		for _, item := range report.Targets {
			t, last := item.Decision.Target, done.failures[item.Path()]
			if t == nil || !t.Managed || item.State == plan.StateUnknown || last != nil && !last.Is(finding.WriteFailed) {
				continue
			}
			sent, problem, err := w.write(ctx, item.Decision)
			if err != nil {
				return done, err
			}
			done.failures[item.Path()], again = problem, again || sent
			if sent && problem == nil && len(item.Decision.Plan.Edits) > 0 {
				done.written = append(done.written, item)
			}
		}
	}
	return done, nil
}

// withheld returns a finding if a write would add a certificate that an unconfirmed Lease or Deployment revokes. The whole
// write is then skipped, since writing only a part could remove a CA on the word of a tenant.
func (w writer) withheld(d reconcile.Decision) *finding.Finding {
	for _, r := range w.unconfirmed {
		if revoked := plan.Distrust(r.Revoked.UnsortedList()).Among(d.Plan.Added); len(revoked) > 0 {
			return finding.New(finding.RevocationUnconfirmed, revoked.Describe(), r).
				WithFix("Run this command again: %s", installed.HowToSettle(installed.Records{r}))
		}
	}
	return nil
}

func (w writer) write(ctx context.Context, d reconcile.Decision) (sent bool, problem *finding.Finding, _ error) {
	served, err := targetclient.Discover(ctx, w.client, d.Target.Kind)
	if err != nil {
		return false, nil, err
	}
	targets, err := targetclient.New(w.client, d.Target.Kind, served)
	if err != nil {
		return false, nil, err
	}
	sent, problem = reconcile.WriteOnce(ctx, targets, d, w.releaseOwnership)
	return sent, problem, nil
}
