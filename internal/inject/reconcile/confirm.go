package reconcile

import (
	"context"
	"time"

	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/resolve"
)

// maxSourceAge is how long after an event or a read the cached copy of a source counts as current.
const maxSourceAge = 30 * time.Second

// isCurrent reports whether the watched copy of a decision's source can be trusted without a live read. That needs an
// event or a read of the source within maxSourceAge, and after the target last changed. An ordinary rotation has both,
// because the source's own event is what prompts the write.
func isCurrent(reader SourceReader, d Decision) bool {
	holder := d.Resolved.CA.Holder
	return holder == nil || reader.Confirmed(holder.Ref, d.Target.Seen) && reader.Confirmed(holder.Ref, d.Now.Add(-maxSourceAge))
}

// confirm reads the source live and decides again, if the decision removes a CA or rests on a cached source that is not
// current. The patch's resourceVersion guards the target but not the source. So after a stalled watch, a write could remove
// a CA that is in use, or bring back a CA that was revoked.
func (w *writer) confirm(ctx context.Context, state *targetState, d Decision) (Decision, attemptResult) {
	current := isCurrent(state.reader, d)
	if d.Plan.State == plan.StateRefused || !d.Plan.Withdraws(d.Now) && (current || len(d.Plan.Added) == 0) {
		return d, attemptResult{}
	}
	resolved, err := w.Resolver.Resolve(ctx, state.reader.Live(), d.Target, d.Now)
	if err != nil {
		klog.FromContext(ctx).V(2).Info("Retrying", "err", err)
		failure := state.retry.failed(readFailure(err), w.Clock.Now())
		if !current {
			return withoutSource(d.Target, d.Resolved, readFailure(err), d.Now), failure
		}
		return d.addingOnly(), failure
	}
	live := w.decide(state, d.Target, resolved, d.Now)
	if live.inputs().digest != d.inputs().digest {
		return live, attemptResult{retry: d.Now.Add(resolve.RecheckPeriod)} // The stale watch will not queue the target.
	}
	return live, attemptResult{}
}
