package injector

import (
	"context"
	"slices"
	"time"

	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/pkg/sources"
)

// idleBeforeRelease is the pause in CA writes that a release of field ownership waits for.
// It also gives cert-manager's injector, if it is running, time to write and so be noticed.
const idleBeforeRelease = 500 * time.Millisecond

// writer carries out the plans for the targets of one kind.
type writer struct {
	patcher  *patcher
	resolver *resolve.Resolver
	// live reads sources from the API server.
	live    sources.Getter
	gate    *leaderGate
	tracker *writeTracker
	metrics *writeMetrics
	clock   clock.PassiveClock
	// releaseOwn is true if the injector gives up its own field ownership after a write.
	releaseOwn bool
}

// write sends the patch that a decision calls for, if it calls for one and one may be sent now.
func (w *writer) write(ctx context.Context, state *targetState, d decision) outcome {
	state.repairs.resetIfQuiet(d.now)
	state.ownership.observe(d.target.Managers, d.now)

	result := d.outcome()
	switch {
	case d.plan.State == StateRefused || d.plan.State == StateNothingToInject:
	case d.plan.Needed():
		result = w.inject(ctx, state, d)
	default:
		state.applied = d.inputs()
		result = result.with(w.release(ctx, state, d))
	}
	result.next = plan.Earliest(result.next, state.repairs.resetsAt(), state.ownership.rivalUntil)
	return result
}

// inject writes the plan's change.
func (w *writer) inject(ctx context.Context, state *targetState, d decision) outcome {
	if !w.gate.active() {
		return d.outcome()
	}
	if rejected, stands := state.rejected.standsFor(d); stands {
		return d.outcome().with(rejected)
	}
	repair := d.isRepair(state.applied)
	if repair {
		if until := state.repairs.delay(d.target.Managers.Others, d.now); !until.IsZero() {
			return d.outcome().with(setback{problem: state.repairs.warning(), retry: until})
		}
	}
	var unconfirmed setback
	if d.plan.Withdraws(d.now) {
		if d, unconfirmed = w.confirm(ctx, state, d); !d.plan.Needed() {
			return d.outcome().with(unconfirmed)
		}
	}
	result := d.outcome().with(unconfirmed)

	end := w.tracker.begin()
	failure, written := w.patcher.send(ctx, state, d, purposeBundle, d.target.Managers.Applied)
	end()
	if !written {
		return result.with(failure)
	}

	switch {
	case repair:
		state.repairs.repaired(w.clock.Now())
		w.metrics.conflicts.WithLabelValues(d.target.Kind.Name()).Inc()
	case d.isRotation(state.applied):
		// A polled source has no time of arrival, so its delay counts from when it was read.
		w.metrics.delay.Observe(w.clock.Since(plan.Earliest(state.reader.Changed(), d.now)).Seconds())
	}
	state.applied = d.inputs()
	result.state, result.written = StateInjected, &d.plan.Change
	return result
}

// confirm decides again from a live read. The patch's guard covers the target but not
// the source, and trust must not be withdrawn on the word of a watch that may be stale.
func (w *writer) confirm(ctx context.Context, state *targetState, d decision) (decision, setback) {
	resolved, err := w.resolver.Resolve(ctx, w.live, d.target, d.now)
	if err != nil {
		klog.FromContext(ctx).V(2).Info("Retrying", "err", err)
		d.resolved.Policy.AddOnly = true
		return decide(d.target, d.resolved, d.now), state.retry.failed(readFailure(err), w.clock.Now())
	}
	live := decide(d.target, resolved, d.now)
	if live.inputs().digest != d.inputs().digest {
		return live, setback{retry: d.now.Add(resolve.RecheckPeriod)} // Until the watch catches up, it will not queue the target.
	}
	return live, setback{}
}

// release removes the managedFields entries that would obstruct the target's owner.
func (w *writer) release(ctx context.Context, state *targetState, d decision) setback {
	o, unwanted := &state.ownership, d.target.Managers.Applied
	if w.releaseOwn {
		unwanted = slices.Concat(unwanted, d.target.Managers.Updated)
	}
	if len(unwanted) == 0 || !w.gate.active() || state.repairs.limiting {
		o.due = time.Time{}
		return setback{}
	}
	if rejected, stands := state.rejected.standsFor(d); stands {
		o.due = time.Time{}
		return rejected
	}
	if until := o.delay(d.now); !until.IsZero() {
		return setback{retry: until}
	}
	if o.due.IsZero() {
		o.due = d.now
	}
	if wait := w.tracker.untilIdle(idleBeforeRelease, o.due); wait > 0 {
		return setback{retry: d.now.Add(wait)}
	}

	failure, written := w.patcher.send(ctx, state, d, purposeOwnership, unwanted)
	if written {
		o.due, o.released = time.Time{}, w.clock.Now()
		klog.FromContext(ctx).V(2).Info("Released field ownership")
	}
	return failure
}
