package injector

import (
	"context"
	"time"

	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/resolve"
)

// maxSourceAge is how long news of a source counts as current.
const maxSourceAge = 30 * time.Second

// isCurrent reports whether a decision's source is known to be as the watch has it: it has been heard of lately,
// and since the target last changed. A rotation is so, because it is the source's own event that prompts the write.
func isCurrent(reader sourceReader, d decision) bool {
	holder := d.resolved.CA.Holder
	return holder == nil || reader.Confirmed(holder.Ref, d.target.Seen) && reader.Confirmed(holder.Ref, d.now.Add(-maxSourceAge))
}

// confirm decides again from a live read, where that is needed. The patch's guard covers the target but not the source,
// so on the word of a stale watch, a write could withdraw a CA that is in use or bring back one that was revoked.
func (w *writer) confirm(ctx context.Context, state *targetState, d decision) (decision, setback) {
	current := isCurrent(state.reader, d)
	if d.plan.State == plan.StateRefused || !d.plan.Withdraws(d.now) && (current || len(d.plan.Added) == 0) {
		return d, setback{}
	}
	resolved, err := w.resolver.Resolve(ctx, state.reader.Live(), d.target, d.now)
	if err != nil {
		klog.FromContext(ctx).V(2).Info("Retrying", "err", err)
		failure := state.retry.failed(readFailure(err), w.clock.Now())
		if !current {
			return withoutSource(d.target, d.resolved, readFailure(err), d.now), failure
		}
		d.resolved.Policy.AddOnly = true
		return decide(d.target, d.resolved, d.now), failure
	}
	live := w.decide(state, d.target, resolved, d.now)
	if live.inputs().digest != d.inputs().digest {
		return live, setback{retry: d.now.Add(resolve.RecheckPeriod)} // Until the watch catches up, it will not queue the target.
	}
	return live, setback{}
}
