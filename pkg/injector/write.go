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
)

// idleBeforeRelease is the pause in CA writes that a release of field ownership waits for.
// It also gives cert-manager's injector, if it is running, time to write and so be noticed.
const idleBeforeRelease = 500 * time.Millisecond

// maxSourceAge is how long news of a source counts as current.
const maxSourceAge = 30 * time.Second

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
	case d.plan.State == plan.StateRefused || d.plan.State == plan.StateNothingToInject:
	case d.plan.Needed():
		result = w.inject(ctx, state, d)
	default:
		state.upToDate(d)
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
	if current := isCurrent(state.reader, d); d.plan.Withdraws(d.now) || len(d.plan.Added) > 0 && !current {
		d, unconfirmed = w.confirm(ctx, state, d)
		if unconfirmed.transient && !current {
			return d.outcome().with(unconfirmed)
		}
		if !d.plan.Needed() {
			if d.plan.State == plan.StateInjected {
				state.upToDate(d)
			}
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
	state.upToDate(d)
	result.written = &d.plan.Change
	if len(d.plan.Overdue) == 0 {
		result.state = StateInjected
	}
	return result
}

// isCurrent reports whether a decision's source is known to be as the watch has it: it has been heard of lately,
// and since the target last changed. A rotation is so, because it is the source's own event that prompts the write.
func isCurrent(reader sourceReader, d decision) bool {
	holder := d.resolved.CA.Holder
	return holder == nil || reader.Confirmed(holder.Ref, d.target.Seen) && reader.Confirmed(holder.Ref, d.now.Add(-maxSourceAge))
}

// confirm decides again from a live read. The patch's guard covers the target but not the source, so on the word
// of a stale watch, a write could withdraw a CA that is in use or bring back one that was revoked.
func (w *writer) confirm(ctx context.Context, state *targetState, d decision) (decision, setback) {
	resolved, err := w.resolver.Resolve(ctx, state.reader.Live(), d.target, d.now)
	if err != nil {
		klog.FromContext(ctx).V(2).Info("Retrying", "err", err)
		d.resolved.Policy.AddOnly = true
		return decide(d.target, d.resolved, d.now), state.retry.failed(readFailure(err), w.clock.Now())
	}
	live := w.decide(state, d.target, resolved, d.now)
	if live.inputs().digest != d.inputs().digest {
		return live, setback{retry: d.now.Add(resolve.RecheckPeriod)} // Until the watch catches up, it will not queue the target.
	}
	return live, setback{}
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
