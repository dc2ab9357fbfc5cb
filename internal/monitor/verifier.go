// Package monitor holds what the leader repeats: the checks of servers, and the audit of unmanaged targets.
package monitor

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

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
	// settleDelay follows a change of a bundle, so that the targets of one rotation are checked together.
	settleDelay = time.Second
	// recheckDelay is the time to the next check of a target that is unsettled, unless the interval is shorter.
	recheckDelay = 30 * time.Second
	// maxEvidenceAge is how long after a check a retired CA may leave on the strength of it.
	maxEvidenceAge = 5 * time.Second
)

// Verifier checks the servers of targets, in a goroutine of its own, so that no write waits for a handshake.
// A nil Verifier checks nothing.
type Verifier struct {
	checker diagnosis.Checker
	// checkAll is the checker's Check.
	checkAll       func(context.Context, []verify.Target) []cause.Report
	readyAddresses func(context.Context, sets.Set[types.NamespacedName]) (probe.Addresses, error)
	// reread, if set, reads a target again and tracks it. It is called before a finding counts, for targets that no watch follows.
	reread func(context.Context, resolve.ObjectID)
	// confirmed, if set, is called when a finding has lasted long enough to count.
	confirmed func(context.Context, verify.Target, *finding.Finding)
	interval  time.Duration
	clock     clock.Clock
	// changed is called after each check of a target. It must not block.
	changed   func(resolve.ObjectID)
	wake      chan struct{}
	heartbeat heartbeat

	mu      sync.Mutex
	entries map[resolve.ObjectID]*verifierEntry
}

type verifierEntry struct {
	input verify.Target
	// early, unless zero, is when to check the target ahead of the next full round.
	early    time.Time
	history  history
	findings lasting
	checked  time.Time
	// endpoints are those on which the findings' unused CAs rest.
	endpoints map[target.Server][]probe.Endpoint
	stale     []stalePod
}

// stalePod is a Pod that has presented the same stale certificate since some time.
type stalePod struct {
	cause.StalePod
	since time.Time
}

// NewVerifier returns nil if the interval is zero.
func NewVerifier(checker diagnosis.Checker, interval time.Duration, clock clock.Clock, changed func(resolve.ObjectID)) *Verifier {
	if interval == 0 {
		return nil
	}
	return &Verifier{checker: checker, checkAll: checker.Check, interval: interval, clock: clock, changed: changed,
		wake:    make(chan struct{}, 1),
		entries: map[resolve.ObjectID]*verifierEntry{},
		readyAddresses: func(ctx context.Context, services sets.Set[types.NamespacedName]) (probe.Addresses, error) {
			return probe.ReadyAddresses(ctx, checker.Prober.Client, services)
		},
	}
}

// Track records a target's present bundles and servers. If they differ from those recorded before, it schedules an early check.
func (v *Verifier) Track(id resolve.ObjectID, d reconcile.Decision) {
	if v == nil {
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
	entry.input, entry.findings.Unused = input, nil
	entry.history.ForgetUnused()
	v.schedule(entry)
}

// schedule has a target checked soon. The lock must be held.
func (v *Verifier) schedule(entry *verifierEntry) {
	entry.early = plan.Earliest(entry.early, v.clock.Now().Add(settleDelay))
	select {
	case v.wake <- struct{}{}:
	default:
	}
}

// Forget stops checking a target.
func (v *Verifier) Forget(id resolve.ObjectID) {
	if v == nil {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.entries, id)
}

// Findings returns what the latest check of a target found.
func (v *Verifier) Findings(id resolve.ObjectID) reconcile.ServerFindings {
	if v == nil {
		return reconcile.ServerFindings{}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if entry := v.entries[id]; entry != nil {
		return entry.findings.ServerFindings
	}
	return reconcile.ServerFindings{}
}

// Unused returns the retired CAs that may leave a target, if it is still the input that was checked.
// If that check was not made just now, it returns none and has another made.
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

// ConfirmUnused reads the endpoints once more, and reports whether they are those of the latest check.
// If they are not, the count of checks starts again. It makes no handshake, so a write can wait for it.
func (v *Verifier) ConfirmUnused(ctx context.Context, id resolve.ObjectID) bool {
	var endpoints map[target.Server][]probe.Endpoint
	v.update(id, func(entry *verifierEntry) { endpoints = entry.endpoints })
	if len(endpoints) > 0 && v.checker.Prober.SameEndpoints(ctx, endpoints) {
		return true
	}
	v.update(id, func(entry *verifierEntry) {
		entry.findings.Unused = nil
		entry.history.ForgetUnused()
		v.schedule(entry)
	})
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

// Run checks until ctx ends, and then drops its findings: only the leader's are kept up to date.
func (v *Verifier) Run(ctx context.Context) {
	if v == nil {
		return
	}
	defer v.reset()
	defer v.heartbeat.stop()
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() { v.followEndpoints(ctx) })
	nextRound := v.clock.Now()
	for {
		full := !v.clock.Now().Before(nextRound)
		if full {
			nextRound = v.clock.Now().Add(wait.Jitter(v.interval, 0.1))
		}
		v.heartbeat.expect(v.clock.Now())
		if v.check(ctx, v.takeDue(full)); full {
			v.heartbeat.finishedRound(v.clock.Now())
		}
		v.heartbeat.expect(nextRound)

		timer := v.clock.NewTimer(plan.Earliest(nextRound, v.nextEarly()).Sub(v.clock.Now()))
		select {
		case <-ctx.Done():
			timer.Stop()
			return
		case <-v.wake:
			timer.Stop()
		case <-timer.C():
		}
	}
}

func (v *Verifier) takeDue(all bool) map[resolve.ObjectID]verify.Target {
	v.mu.Lock()
	defer v.mu.Unlock()
	due := map[resolve.ObjectID]verify.Target{}
	// Whatever is nearly due comes along, so that targets that share a server share its handshakes.
	soon := v.clock.Now().Add(settleDelay / 2)
	for id, entry := range v.entries {
		if all || !entry.early.IsZero() && entry.early.Before(soon) {
			due[id], entry.early = entry.input, time.Time{}
		}
	}
	return due
}

func (v *Verifier) nextEarly() (next time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, entry := range v.entries {
		next = plan.Earliest(next, entry.early)
	}
	return next
}

func (v *Verifier) check(ctx context.Context, due map[resolve.ObjectID]verify.Target) {
	if len(due) == 0 {
		return
	}
	ids := slices.Collect(maps.Keys(due))
	targets := make([]verify.Target, len(ids))
	for i, id := range ids {
		targets[i] = due[id]
	}
	for i, report := range v.checkAll(ctx, targets) {
		failing := slices.ContainsFunc(report.Results, func(r verify.Result) bool { return r.Finding != nil })
		if v.reread != nil && (failing || !report.FirstOverdue().FailsAt.IsZero()) {
			v.heartbeat.expect(v.clock.Now())
			v.reread(ctx, ids[i])
		}
		before := v.Findings(ids[i]).Warnings
		if ctx.Err() != nil || !v.store(ids[i], targets[i], report, v.clock.Now()) {
			continue
		}
		v.changed(ids[i])
		for _, warning := range v.Findings(ids[i]).Warnings {
			if v.confirmed != nil && !warning.IsAmong(before) {
				v.confirmed(ctx, targets[i], warning)
			}
		}
	}
}

// store adds a report to a target's history, unless the target has changed since the check began.
func (v *Verifier) store(id resolve.ObjectID, input verify.Target, report cause.Report, now time.Time) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	entry := v.entries[id]
	if entry == nil || !entry.input.Equal(input) {
		return false
	}
	delay := min(v.interval, recheckDelay)
	entry.findings, entry.checked = entry.history.Add(report.Report, 2*delay, now), now
	entry.endpoints, entry.stale = report.Endpoints, stillStale(entry.stale, report.Stale, now)
	entry.early = plan.Earliest(entry.early, entry.findings.Next)
	// Once a restart is due, the restarter makes its own check, and one that is held back waits for the next round.
	awaited := slices.ContainsFunc(entry.stale, func(pod stalePod) bool {
		return pod.Hold == "" && now.Before(v.checker.Restarts.Due(pod.StalePod, pod.since)) || pod.Hold == cause.HoldRestarting
	})
	if (entry.findings.Unsettled || awaited) && delay < v.interval {
		entry.early = plan.Earliest(entry.early, now.Add(delay))
	}
	return true
}

// stillStale carries over since when each Pod has been stale. The time starts again if it presents another certificate.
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
