// Package monitor holds what the leader repeats: the checks of servers, and the audit of unmanaged targets.
package monitor

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/pkg/bundle"
)

const (
	// settleDelay follows a change of a bundle, so that the targets of one rotation are checked together.
	settleDelay = time.Second
	// recheckDelay is the time to the next check of a target that is unsettled, unless the interval is shorter.
	recheckDelay = 30 * time.Second
)

// Verifier checks the servers of targets, in a goroutine of its own, so that no write waits for a handshake.
// A nil Verifier checks nothing.
type Verifier struct {
	probe    func(context.Context, []verify.Subject) verify.Observations
	interval time.Duration
	clock    clock.Clock
	// changed is called after each check of a target. It must not block.
	changed func(resolve.ObjectID)
	wake    chan struct{}

	mu      sync.Mutex
	entries map[resolve.ObjectID]*verifierEntry
}

type verifierEntry struct {
	subject verify.Subject
	// early, unless zero, is when to check the target ahead of the next full round.
	early    time.Time
	history  verify.History
	findings verify.Findings
	checked  time.Time
}

// NewVerifier returns nil if the interval is zero.
func NewVerifier(prober verify.Prober, interval time.Duration, clock clock.Clock, changed func(resolve.ObjectID)) *Verifier {
	if interval == 0 {
		return nil
	}
	return &Verifier{probe: prober.Probe, interval: interval, clock: clock, changed: changed, wake: make(chan struct{}, 1),
		entries: map[resolve.ObjectID]*verifierEntry{}}
}

// Track records a target's present bundles and servers. If they differ from those recorded before, it schedules an early check.
func (v *Verifier) Track(id resolve.ObjectID, subject verify.Subject) {
	if v == nil {
		return
	}
	if !subject.HasServers() {
		v.Forget(id)
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	entry := v.entries[id]
	if entry == nil {
		entry = &verifierEntry{}
		v.entries[id] = entry
	} else if entry.subject.Equal(subject) {
		entry.subject = subject
		return
	}
	entry.subject, entry.findings.Unused, entry.early = subject, nil, plan.Earliest(entry.early, v.clock.Now().Add(settleDelay))
	entry.history.ForgetUnused()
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
func (v *Verifier) Findings(id resolve.ObjectID) verify.Findings {
	if v == nil {
		return verify.Findings{}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if entry := v.entries[id]; entry != nil {
		return entry.findings
	}
	return verify.Findings{}
}

// Unused returns the retired CAs that may leave a target, if it is still the subject that was checked, and that was lately.
func (v *Verifier) Unused(id resolve.ObjectID, subject verify.Subject) bundle.Set {
	v.mu.Lock()
	defer v.mu.Unlock()
	if entry := v.entries[id]; entry != nil && entry.subject.Equal(subject) && v.clock.Since(entry.checked) <= 2*recheckDelay {
		return entry.findings.Unused
	}
	return nil
}

// Run checks until ctx ends, and then drops its findings: only the leader's are kept up to date.
func (v *Verifier) Run(ctx context.Context) {
	if v == nil {
		return
	}
	defer v.reset()
	nextRound := v.clock.Now()
	for {
		full := !v.clock.Now().Before(nextRound)
		if full {
			nextRound = v.clock.Now().Add(wait.Jitter(v.interval, 0.1))
		}
		v.check(ctx, v.takeDue(full))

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

func (v *Verifier) takeDue(all bool) map[resolve.ObjectID]verify.Subject {
	v.mu.Lock()
	defer v.mu.Unlock()
	due := map[resolve.ObjectID]verify.Subject{}
	// Whatever is nearly due comes along, so that targets that share a server share its handshakes.
	soon := v.clock.Now().Add(settleDelay / 2)
	for id, entry := range v.entries {
		if all || !entry.early.IsZero() && entry.early.Before(soon) {
			due[id], entry.early = entry.subject, time.Time{}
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

func (v *Verifier) check(ctx context.Context, subjects map[resolve.ObjectID]verify.Subject) {
	if len(subjects) == 0 {
		return
	}
	seen := v.probe(ctx, slices.Collect(maps.Values(subjects)))
	now := v.clock.Now()
	for id, subject := range subjects {
		if ctx.Err() == nil && v.store(id, subject, verify.Assess(subject, seen, now), now) {
			v.changed(id)
		}
	}
}

// store adds a report to a target's history, unless the target has changed since the check began.
func (v *Verifier) store(id resolve.ObjectID, subject verify.Subject, report verify.Report, now time.Time) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	entry := v.entries[id]
	if entry == nil || !entry.subject.Equal(subject) {
		return false
	}
	delay := min(v.interval, recheckDelay)
	entry.findings, entry.checked = entry.history.Add(report, 2*delay, now), now
	if entry.findings.Unsettled && delay < v.interval {
		entry.early = now.Add(delay)
	}
	return true
}

func (v *Verifier) reset() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for id, entry := range v.entries {
		*entry = verifierEntry{subject: entry.subject}
		v.changed(id)
	}
}
