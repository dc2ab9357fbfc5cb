package reconcile

import (
	"context"
	"slices"
	"time"

	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// idleBeforeRelease is how long CA writes must have paused before field ownership is released. The pause also gives a
// running cert-manager injector the time to write, so that it is detected.
const idleBeforeRelease = 500 * time.Millisecond

// writer carries out the plans for the targets of one kind.
type writer struct {
	*Config
	ownershipPolicy
}

// decide plans for a target with its remembered trust, and with the latest check of its servers.
func (w *writer) decide(state *targetState, t *target.Target, resolved resolve.Resolution, now time.Time) Decision {
	resolved.Policy.Previous, resolved.Policy.YieldToAppliers = state.previousTrust(resolved), w.yieldToAppliers
	d := Decide(t, resolved, now)
	if resolved.Policy.Retention != bundle.RetainUntilUnused() {
		return d
	}
	resolved.Policy.Unused = w.Verifier.Unused(resolve.TargetID(t), d)
	if len(resolved.Policy.Unused) == 0 {
		return d
	}
	return Decide(t, resolved, now)
}

// write sends the patch that a decision calls for, if the decision needs a patch and the replica may send it now.
func (w *writer) write(ctx context.Context, state *targetState, d Decision) outcome {
	state.repairs.resetIfQuiet(d.Now)
	state.ownership.observe(d.Target.Managers, d.Now)

	result := d.outcome()
	switch {
	case d.Plan.Needed():
		result = w.inject(ctx, state, d)
	case d.Plan.State == plan.StateRefused || d.Plan.State == plan.StateNothingToInject:
	default:
		state.markUpToDate(d)
		result = result.with(w.release(ctx, state, d))
	}
	result.next = plan.Earliest(result.next, state.repairs.resetsAt(), state.ownership.rivalUntil)
	return result
}

// removeDistrusted removes the distrusted certificates from a target whose source cannot be read. It returns the change that
// it wrote, or nil. A failed write is retried along with the read of the source. t is nil if the target could not be read
// either.
func (w *writer) removeDistrusted(
	ctx context.Context, state *targetState, t *target.Target, resolved resolve.Resolution, now time.Time,
) *plan.Change {
	if t == nil {
		return nil
	}
	d := withoutSource(t, resolved, &finding.Finding{Reason: finding.SourceUnavailable}, now)
	if !d.Plan.Needed() {
		return nil
	}
	return w.inject(ctx, state, d).written
}

// inject writes the plan's change.
func (w *writer) inject(ctx context.Context, state *targetState, d Decision) outcome {
	// A decision from before a revocation is not written. The revocation has queued the target again.
	if !w.Resolver.IsCurrent(d.Resolved) {
		return d.outcome()
	}
	if !w.Gate.Active() {
		return w.addWithoutLeader(ctx, state, d)
	}
	if rejected, blocked := state.rejected.blocks(d); blocked {
		return w.removeDistrustedOnly(ctx, w.Gate, state, d, d.outcome().with(rejected))
	}
	repair := d.isRepair(state.applied)
	if repair {
		if until := state.repairs.delay(d.Target.Managers.Others, d.dropsDistrusted(), d.Now); !until.IsZero() {
			return d.outcome().with(attemptResult{problem: state.repairs.warning(), retry: until})
		}
	}
	d, unconfirmed := w.confirm(ctx, state, d)
	if len(d.Resolved.Policy.Unused) > 0 && !w.Verifier.ConfirmUnused(ctx, resolve.TargetID(d.Target)) {
		d.Resolved.Policy.Unused = nil
		d = Decide(d.Target, d.Resolved, d.Now)
	}
	result := d.outcome().with(unconfirmed)
	if unconfirmed.transient && d.Plan.State == plan.StateRefused {
		result.state, result.problem = plan.StateOutOfDate, unconfirmed.problem
	}
	if !d.Plan.Needed() {
		if d.Plan.State == plan.StateInjected {
			state.markUpToDate(d)
		}
		return result
	}

	end := w.Tracker.begin()
	sent := w.send(ctx, w.Gate, d, purposeBundle, d.Target.Managers.Applied, state.denial)
	end()
	failure := state.recordPatch(d, sent, w.Clock.Now())
	if sent.result == resultRejected {
		return w.removeDistrustedOnly(ctx, w.Gate, state, d, result.with(failure))
	} else if sent.result != resultSuccess {
		return result.with(failure)
	}

	state.encoded = sent.encoded
	switch {
	case repair:
		state.repairs.repaired(w.Clock.Now())
		w.Metrics.conflicts.WithLabelValues(d.Target.Kind.Name()).Inc()
	case d.isRotation(state.applied):
		// A polled source has no time of arrival, so its delay counts from when it was read.
		w.Metrics.delay.Observe(w.Clock.Since(plan.Earliest(state.reader.Changed(), d.Now)).Seconds())
	}
	state.markUpToDate(d)
	result.written = &d.Plan.Change
	if d.Plan.State != plan.StateRefused && len(d.Plan.Overdue) == 0 {
		result.state = plan.StateInjected
	}
	return result
}

// addWithoutLeader adds a CA that a target lacks and removes a distrusted CA, while no replica can lead. The patch's
// resourceVersion makes that safe for any number of writers. It removes no other CA, since only a leader knows which CAs the
// servers still need.
func (w *writer) addWithoutLeader(ctx context.Context, state *targetState, d Decision) outcome {
	isDue := func(d Decision) bool { return len(d.Plan.Added) > 0 || d.dropsDistrusted() }
	if !w.AddGate.Active() || !isDue(d) {
		return d.outcome()
	}
	if rejected, blocked := state.rejected.blocks(d.addingOnly()); blocked {
		return w.removeDistrustedOnly(ctx, w.AddGate, state, d, d.outcome().with(rejected))
	}
	if until := state.repairs.delay(d.Target.Managers.Others, d.dropsDistrusted(), d.Now); !until.IsZero() {
		return d.outcome().with(attemptResult{retry: until})
	}
	d, unconfirmed := w.confirm(ctx, state, d)
	result := d.outcome().with(unconfirmed)
	d = d.addingOnly()
	if !isDue(d) {
		return result
	}

	sent := w.send(ctx, w.AddGate, d, purposeBundle, nil, state.denial)
	failure := state.recordPatch(d, sent, w.Clock.Now())
	if sent.result == resultRejected {
		return w.removeDistrustedOnly(ctx, w.AddGate, state, d, result.with(failure))
	} else if sent.result != resultSuccess {
		return result.with(failure)
	}
	state.repairs.repaired(w.Clock.Now()) // Replicas whose settings differ must not take turns without a pause.
	result.written = &d.Plan.Change
	return result
}

// removeDistrustedOnly follows a rejected write with a smaller write, which only removes the distrusted certificates. The
// API server may accept that write although it rejected the whole change.
func (w *writer) removeDistrustedOnly(
	ctx context.Context, gate *LeaderGate, state *targetState, rejected Decision, result outcome,
) outcome {
	d := withoutSource(rejected.Target, rejected.Resolved, result.problem, rejected.Now)
	if rejected.Plan.State == plan.StateRefused || !d.Plan.Needed() {
		return result
	}
	if until := state.repairs.delay(d.Target.Managers.Others, true, d.Now); !until.IsZero() {
		return result.with(attemptResult{retry: until})
	}
	sent := w.send(ctx, gate, d, purposeBundle, nil, state.denial)
	switch sent.result {
	case resultSuccess:
		state.recordPatch(d, sent, d.Now)
		state.markUpToDate(d)
		state.repairs.repaired(d.Now)
		result.written = &d.Plan.Change
	case resultRejected:
		return result.with(attemptResult{retry: d.Now.Add(rejectionRetry)})
	case resultConflict, resultError:
		return result.with(attemptResult{retry: d.Now.Add(urgentGap)})
	}
	return result
}

// release removes the managedFields entries that would obstruct the target's owner.
func (w *writer) release(ctx context.Context, state *targetState, d Decision) attemptResult {
	o, unwanted := &state.ownership, d.Target.Managers.Applied
	// Helm or kubectl may be about to apply again, so this release does not wait for a pause.
	urgent := w.yields(d.Target)
	if w.releaseOwn || urgent {
		unwanted = slices.Concat(unwanted, d.Target.Managers.Updated)
	}
	if len(unwanted) == 0 || !w.Gate.Active() || state.repairs.limiting && !urgent {
		o.due = time.Time{}
		return attemptResult{}
	}
	if rejected, blocked := state.rejected.blocks(d); blocked {
		o.due = time.Time{}
		return rejected
	}
	if !o.delay(d.Now).IsZero() {
		o.forgetStoppedRival(w.RivalStopped(ctx))
	}
	if until := o.delay(d.Now); !until.IsZero() {
		return attemptResult{retry: plan.Earliest(until, d.Now.Add(RivalPollPeriod))}
	}
	if o.due.IsZero() {
		o.due = d.Now
	}
	if wait := w.Tracker.untilIdle(idleBeforeRelease, o.due); wait > 0 && !urgent {
		return attemptResult{retry: d.Now.Add(wait)}
	}

	sent := w.send(ctx, w.Gate, d, purposeOwnership, unwanted, state.denial)
	if sent.result == resultSuccess {
		o.due, o.released = time.Time{}, w.Clock.Now()
		klog.FromContext(ctx).V(2).Info("Released field ownership")
	}
	return state.recordPatch(d, sent, w.Clock.Now())
}
