package monitor

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis"
	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

const (
	// settleDelay is the wait between a change of a bundle and its check, so that the targets of one rotation are checked
	// together.
	settleDelay = time.Second
	// recheckDelay is the time until the next check of a target with unconfirmed findings, unless the interval is shorter.
	recheckDelay = 30 * time.Second
	// maxEvidenceAge is how long after a check a retired CA may be removed on the evidence of that check.
	maxEvidenceAge = 5 * time.Second
)

// Verifier checks the servers of targets, in a goroutine of its own, so that no write waits for a handshake.
type Verifier struct {
	loop
	checker diagnosis.Checker
	// checkAll is checker.Check, and readyAddresses is the prober's ReadyAddresses. Tests replace both.
	checkAll       func(context.Context, []verify.Target) []cause.Diagnosis
	readyAddresses func(context.Context, sets.Set[types.NamespacedName]) (probe.Addresses, error)
	// reread, if set, reads a target again and tracks the result. It is called before a finding is confirmed, for targets
	// that are not watched.
	reread func(context.Context, resolve.ObjectID)
	// confirmed, if set, is called when a finding has lasted long enough to be reported.
	confirmed func(context.Context, *target.Target, *finding.Finding)
	// changed is called after each check of a target. It must not block.
	changed func(resolve.ObjectID)

	mu      sync.Mutex
	entries map[resolve.ObjectID]*verifierEntry
}

type verifierEntry struct {
	input verify.Target
	// early, unless zero, is when to check the target ahead of the next full round.
	early    time.Time
	history  history
	findings confirmedFindings
	checked  time.Time
	// endpoints are the endpoints that were checked to find findings.Unused.
	endpoints map[target.Server][]probe.Endpoint
	stale     []stalePod
}

// stalePod is a stale Pod, with the time since which it has presented the same stale certificate.
type stalePod struct {
	cause.StalePod
	since time.Time
}

func newVerifier(name string, c Config) *Verifier {
	c.Checker.ColdStarts = &diagnosis.ColdStartCache{MaxAge: c.VerifyInterval}
	return &Verifier{
		loop:    loop{name: name, interval: c.VerifyInterval, clock: c.Clock, wake: make(chan struct{}, 1)},
		checker: c.Checker, checkAll: c.Checker.Check, readyAddresses: c.Checker.Prober.ReadyAddresses, changed: c.Changed,
		entries: map[resolve.ObjectID]*verifierEntry{},
	}
}

// Track records a target's current bundles and servers. If they have changed, it schedules an early check.
func (v *Verifier) Track(id resolve.ObjectID, d reconcile.Decision) {
	if v.interval == 0 {
		return
	}
	input := diagnosis.TargetOf(d)
	if !input.HasServers() || v.checker.Excluded.Has(input.Kind, input.Key.Name) {
		v.Forget(id)
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	entry := v.entries[id]
	if entry == nil {
		entry = &verifierEntry{}
		v.entries[id] = entry
	} else if entry.input.Equal(input) {
		entry.input = input
		return
	}
	entry.input = input
	v.startOver(entry)
}

// startOver discards the evidence that a target's retired CAs are unused, and schedules a check. Call it when the target's
// bundle or servers have changed. The lock must be held.
func (v *Verifier) startOver(entry *verifierEntry) {
	entry.findings.Unused, entry.history.unused = nil, nil
	v.schedule(entry)
}

// schedule schedules an early check of a target. The lock must be held.
func (v *Verifier) schedule(entry *verifierEntry) {
	entry.early = plan.Earliest(entry.early, v.clock.Now().Add(settleDelay))
	select {
	case v.wake <- struct{}{}:
	default:
	}
}

// Forget stops checking a target.
func (v *Verifier) Forget(id resolve.ObjectID) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.entries, id)
}

// Findings returns what the latest check of a target found.
func (v *Verifier) Findings(id resolve.ObjectID) (found reconcile.ServerFindings) {
	v.update(id, func(entry *verifierEntry) { found = entry.findings.ServerFindings })
	return found
}

// Unused returns the retired CAs that may be removed from a target. It returns nil if the target has changed since the
// latest check. If that check is older than maxEvidenceAge, it returns nil and schedules another check.
func (v *Verifier) Unused(id resolve.ObjectID, d reconcile.Decision) bundle.Set {
	v.mu.Lock()
	defer v.mu.Unlock()
	entry := v.entries[id]
	switch {
	case entry == nil || len(entry.findings.Unused) == 0 || !entry.input.Equal(diagnosis.TargetOf(d)):
		return nil
	case v.clock.Since(entry.checked) > maxEvidenceAge:
		v.schedule(entry)
		return nil
	}
	return entry.findings.Unused
}

// ConfirmUnused reads a target's endpoints again, and reports whether they are the same as in the latest check. If they
// differ, it discards the evidence of the earlier checks. It makes no handshake, so a write can wait for it.
func (v *Verifier) ConfirmUnused(ctx context.Context, id resolve.ObjectID) bool {
	var endpoints map[target.Server][]probe.Endpoint
	v.update(id, func(entry *verifierEntry) { endpoints = entry.endpoints })
	if len(endpoints) > 0 && v.checker.Prober.SameEndpoints(ctx, endpoints) {
		return true
	}
	v.update(id, v.startOver)
	return false
}

// update calls change under the lock, if the target is tracked.
func (v *Verifier) update(id resolve.ObjectID, change func(*verifierEntry)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if entry := v.entries[id]; entry != nil {
		change(entry)
	}
}

// dueRestarts returns the stale Pods that nothing holds back, and that have waited long enough.
func (v *Verifier) dueRestarts() (due []dueRestart) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for id, entry := range v.entries {
		for _, pod := range entry.stale {
			if pod.Hold == "" && !v.clock.Now().Before(v.checker.Restarts.Due(pod.StalePod, pod.since)) {
				due = append(due, dueRestart{target: id, stalePod: pod})
			}
		}
	}
	return due
}

func (v *Verifier) run(ctx context.Context) {
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() { v.followEndpoints(ctx) })
	v.repeat(ctx, func(ctx context.Context, round bool) (time.Time, bool) {
		if ids, targets := v.takeDue(round); len(ids) > 0 {
			v.check(ctx, ids, targets)
		}
		return v.nextEarly(), true
	})
}

func (v *Verifier) takeDue(all bool) (ids []resolve.ObjectID, targets []verify.Target) {
	v.mu.Lock()
	defer v.mu.Unlock()
	// Targets that are nearly due are checked now too, so that targets with the same server share its handshakes.
	soon := v.clock.Now().Add(settleDelay / 2)
	for id, entry := range v.entries {
		if all || !entry.early.IsZero() && entry.early.Before(soon) {
			ids, targets, entry.early = append(ids, id), append(targets, entry.input), time.Time{}
		}
	}
	return ids, targets
}

func (v *Verifier) nextEarly() (next time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, entry := range v.entries {
		next = plan.Earliest(next, entry.early)
	}
	return next
}

func (v *Verifier) check(ctx context.Context, ids []resolve.ObjectID, targets []verify.Target) {
	for i, report := range v.checkAll(ctx, targets) {
		failing := slices.ContainsFunc(report.Verdicts, func(r verify.EndpointVerdict) bool { return r.Finding != nil })
		if v.reread != nil && (failing || !report.FirstOverdue().FailsAt.IsZero()) {
			v.heartbeat()
			v.reread(ctx, ids[i])
		}
		before := v.Findings(ids[i]).Warnings
		if ctx.Err() != nil || !v.store(ids[i], targets[i], report, v.clock.Now()) {
			continue
		}
		v.changed(ids[i])
		for _, warning := range v.Findings(ids[i]).Warnings {
			if v.confirmed != nil && !warning.IsAmong(before) {
				v.confirmed(ctx, &targets[i].Target, warning)
			}
		}
	}
}

// store adds a diagnosis to a target's history. It returns false, and stores nothing, if the target has changed since the
// check began.
func (v *Verifier) store(id resolve.ObjectID, input verify.Target, report cause.Diagnosis, now time.Time) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	entry := v.entries[id]
	if entry == nil || !entry.input.Equal(input) {
		return false
	}
	delay := min(v.interval, recheckDelay)
	entry.findings, entry.checked = entry.history.Add(report.TargetVerdict, 2*delay, now), now
	entry.endpoints, entry.stale = report.Endpoints, stillStale(entry.stale, report.Stale, now)
	entry.early = plan.Earliest(entry.early, entry.findings.Next)
	// An early check is needed only until a restart is due, since the restarter then makes its own check. A restart that is
	// held back waits for the next round.
	awaited := slices.ContainsFunc(entry.stale, func(pod stalePod) bool {
		return pod.Hold == "" && now.Before(v.checker.Restarts.Due(pod.StalePod, pod.since)) || pod.Hold == cause.HoldRestarting
	})
	switch since := entry.findings.FailingSince; {
	case entry.findings.Unsettled || awaited:
	case since.IsZero():
		return true
	default:
		delay = backOff(since, now, delay)
	}
	if delay < v.interval {
		entry.early = plan.Earliest(entry.early, now.Add(delay))
	}
	return true
}

// stillStale gives each stale Pod the time since which it has been stale. That time starts again if the Pod presents another
// certificate.
func stillStale(before []stalePod, found []cause.StalePod, now time.Time) (stale []stalePod) {
	for _, pod := range found {
		since := now
		if i := slices.IndexFunc(before, func(old stalePod) bool { return old.Pod == pod.Pod && old.Presented == pod.Presented }); i >= 0 {
			since = before[i].since
		}
		stale = append(stale, stalePod{StalePod: pod, since: since})
	}
	return stale
}

func (v *Verifier) reset() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for id, entry := range v.entries {
		*entry = verifierEntry{input: entry.input}
		v.changed(id)
	}
}
