package injector

import (
	"context"
	"slices"
	"time"

	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// idleBeforeRelease is the pause in CA writes that a release of field ownership waits for.
// It also gives cert-manager's injector, if it is running, time to write and so be noticed.
const idleBeforeRelease = 500 * time.Millisecond

// writer carries out the plans for the targets of one kind.
type writer struct {
	patcher  *patcher
	resolver *resolve.Resolver
	verifier *verifier
	gate     *leaderGate
	tracker  *writeTracker
	metrics  *writeMetrics
	clock    clock.PassiveClock
	// releaseOwn is true if the injector gives up its own field ownership after a write.
	releaseOwn bool
	// yieldToAppliers is true if it does so only where plan.ReleaseAnnotation says to.
	yieldToAppliers bool
}

// decide plans with what is remembered of the target, and what has been seen of its servers.
func (w *writer) decide(state *targetState, t *target.Target, resolved resolve.Result, now time.Time) decision {
	resolved.Policy.Previous, resolved.Policy.YieldToAppliers = state.previousTrust(resolved), w.yieldToAppliers
	d := decide(t, resolved, now)
	if resolved.Policy.Retention != bundle.RetainUntilUnused() {
		return d
	}
	if resolved.Policy.Unused = w.verifier.unused(resolve.TargetID(t), d.subject()); len(resolved.Policy.Unused) == 0 {
		return d
	}
	return decide(t, resolved, now)
}

// write sends the patch that a decision calls for, if it calls for one and one may be sent now.
func (w *writer) write(ctx context.Context, state *targetState, d decision) outcome {
	state.repairs.resetIfQuiet(d.now)
	state.ownership.observe(d.target.Managers, d.now)

	result := d.outcome()
	switch {
	case d.plan.Needed():
		result = w.inject(ctx, state, d)
	case d.plan.State == plan.StateRefused || d.plan.State == plan.StateNothingToInject:
	default:
		state.upToDate(d)
		result = result.with(w.release(ctx, state, d))
	}
	result.next = plan.Earliest(result.next, state.repairs.resetsAt(), state.ownership.rivalUntil)
	return result
}

// removeDistrusted is all that is done for a target whose source cannot be read. It returns the change, if it made one.
// The read is being retried, and so this is too. t is nil if the target could not be read either.
func (w *writer) removeDistrusted(ctx context.Context, state *targetState, t *target.Target, resolved resolve.Result, now time.Time) *plan.Change {
	if t == nil {
		return nil
	}
	d := withoutSource(t, resolved, &sources.Refusal{Reason: sources.ReasonUnavailable}, now)
	if !d.plan.Needed() {
		return nil
	}
	return w.inject(ctx, state, d).written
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
		if until := state.repairs.delay(d.target.Managers.Others, d.dropsDistrusted(), d.now); !until.IsZero() {
			return d.outcome().with(setback{problem: state.repairs.warning(), retry: until})
		}
	}
	d, unconfirmed := w.confirm(ctx, state, d)
	result := d.outcome().with(unconfirmed)
	if unconfirmed.transient && d.plan.State == plan.StateRefused {
		result.state, result.problem = StateOutOfDate, unconfirmed.problem
	}
	if !d.plan.Needed() {
		if d.plan.State == plan.StateInjected {
			state.upToDate(d)
		}
		return result
	}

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
	state.upToDate(d)
	if result.written = &d.plan.Change; d.plan.State != plan.StateRefused && len(d.plan.Overdue) == 0 {
		result.state = StateInjected
	}
	return result
}

// release removes the managedFields entries that would obstruct the target's owner.
func (w *writer) release(ctx context.Context, state *targetState, d decision) setback {
	o, unwanted := &state.ownership, d.target.Managers.Applied
	// An applier may be about to apply again, so this release waits for nothing.
	urgent := w.yieldToAppliers && d.target.Annotations[plan.ReleaseAnnotation] == "true" && !d.target.Managers.ArgoCD && len(d.target.Managers.Updated) > 0
	if w.releaseOwn || urgent {
		unwanted = slices.Concat(unwanted, d.target.Managers.Updated)
	}
	if len(unwanted) == 0 || !w.gate.active() || state.repairs.limiting && !urgent {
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
	if wait := w.tracker.untilIdle(idleBeforeRelease, o.due); wait > 0 && !urgent {
		return setback{retry: d.now.Add(wait)}
	}

	failure, written := w.patcher.send(ctx, state, d, purposeOwnership, unwanted)
	if written {
		o.due, o.released = time.Time{}, w.clock.Now()
		klog.FromContext(ctx).V(2).Info("Released field ownership")
	}
	return failure
}
