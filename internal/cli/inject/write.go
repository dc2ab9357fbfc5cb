package inject

import (
	"context"
	"maps"
	"slices"

	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/target"
)

// maxRounds allows for a write, a release of ownership, and a few conflicts.
const maxRounds = 6

// outcome is what the command did.
type outcome struct {
	// written has each target as it was just before a write, so that its Add and Drop say what changed.
	written []inspect.Item
	// items are how the targets stand afterwards, and failures has the reason why the latest write to each failed.
	items    []inspect.Item
	failures map[string]*finding.Finding
}

// inject makes the writes that are due, and then reads the targets again.
// Each plan is made from live reads, and each patch fails if its target has changed since.
func (i *injectFlags) inject(ctx context.Context, client *kube.Client, inspector *inspect.Inspector) (outcome, error) {
	done := outcome{failures: map[string]*finding.Finding{}}
	backoff := kube.Backoff()
	for round, again := 0, true; again; round++ {
		// A write may have been refused by a webhook whose bundle has just been written. The API server takes a moment to use that.
		if slices.ContainsFunc(slices.Collect(maps.Values(done.failures)), func(f *finding.Finding) bool { return f.Is(finding.WriteFailed) }) {
			kube.Sleep(ctx, clock.RealClock{}, backoff.Step())
		}
		report, err := inspector.Run(ctx)
		done.items, again = report.Items, false
		if err != nil || i.dryRun || round == maxRounds {
			return done, err
		}
		for _, item := range report.Items {
			t, last := item.Decision.Target, done.failures[item.Path()]
			if t == nil || !t.Managed || item.State == plan.StateUnknown || last != nil && !last.Is(finding.WriteFailed) {
				continue
			}
			sent, problem, err := write(ctx, client, item.Decision)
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

func write(ctx context.Context, client *kube.Client, d reconcile.Decision) (sent bool, problem *finding.Finding, _ error) {
	served, err := targetclient.Discover(ctx, client, d.Target.Kind)
	if err != nil {
		return false, nil, err
	}
	targets, err := targetclient.New(client, d.Target.Kind, served)
	if err != nil {
		return false, nil, err
	}
	d.Resolved.Policy.YieldToAppliers = d.Target.Kind.Name() != target.KindCustomResourceDefinition
	sent, problem = reconcile.WriteOnce(ctx, targets, reconcile.Decide(d.Target, d.Resolved, d.Now))
	return sent, problem, nil
}
