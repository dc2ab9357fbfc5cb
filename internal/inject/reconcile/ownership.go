package reconcile

import (
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/target"
)

const (
	// rivalReleaseGap is the least time between two writes that only remove field ownership, while cert-manager's injector
	// takes the field back after each.
	rivalReleaseGap = 10 * time.Minute
	// rivalTimeout is how long the managedFields entry of cert-manager's injector must stay away before that injector counts
	// as stopped.
	rivalTimeout = time.Minute
	// RivalPollPeriod is how often the Lease of cert-manager's injector is read while that injector counts as running.
	RivalPollPeriod = 15 * time.Second
)

// ownershipPolicy says when the injector removes its own entries from the managedFields of one kind of target.
type ownershipPolicy struct {
	// releaseOwn is true if the injector gives up its own field ownership after a write.
	releaseOwn bool
	// yieldToAppliers is true if the injector gives up its field ownership only on the targets that have plan.ReleaseAnnotation.
	yieldToAppliers bool
}

func newOwnershipPolicy(kind *target.Kind, releaseOwnership []string) ownershipPolicy {
	releaseOwn := slices.Contains(releaseOwnership, kind.Name())
	return ownershipPolicy{releaseOwn: releaseOwn, yieldToAppliers: !releaseOwn && len(releaseOwnership) > 0}
}

// yields reports whether the injector gives up a target's CA field, because owning the field would make the next apply by
// Helm or kubectl conflict.
func (p ownershipPolicy) yields(t *target.Target) bool {
	return p.yieldToAppliers && t.Annotations[plan.ReleaseAnnotation] == "true" && !t.Managers.ArgoCD && len(t.Managers.Updated) > 0
}

// ownership decides when to remove entries from a target's managedFields.
//
// An entry that cert-manager's injector applied keeps the target's owner from removing or renaming a webhook. On a CRD, any
// entry that owns the CA field, including ours, keeps the owner from dropping the conversion webhook.
type ownership struct {
	// due is when a release of ownership began to wait for a pause in CA writes.
	due time.Time
	// released is the time of the latest ownership-only write.
	released time.Time
	// cleared is true once an entry that cert-manager's injector applied has been removed.
	cleared bool
	// rivalUntil is the time until which cert-manager's injector counts as running.
	rivalUntil time.Time
	// rivalStopped is the latest end of cert-manager's Lease that forgetStoppedRival has acted on.
	rivalStopped time.Time
}

// forgetStoppedRival forgets cert-manager's injector if its Lease has ended. Each end of the Lease counts only once, since an
// injector that runs without leader election may have left an old Lease behind.
func (o *ownership) forgetStoppedRival(stopped time.Time) {
	if !stopped.IsZero() && !stopped.Equal(o.rivalStopped) {
		*o = ownership{rivalStopped: stopped}
	}
}

// observe detects a running cert-manager injector. That injector has the same field manager name as we do, so the sign of it
// is that its Apply entry comes back.
func (o *ownership) observe(m target.Managers, now time.Time) {
	if len(m.Applied) > 0 && (o.cleared || now.Sub(o.released) < rivalReleaseGap) {
		o.rivalUntil = now.Add(rivalTimeout)
	} else if !now.Before(o.rivalUntil) {
		o.rivalUntil = time.Time{}
	}
}

// delay returns the time until which an ownership-only write must wait, or zero.
func (o *ownership) delay(now time.Time) time.Time {
	if until := o.released.Add(rivalReleaseGap); !o.rivalUntil.IsZero() && until.After(now) {
		return until
	}
	return time.Time{}
}

// warning returns the warning that cert-manager's injector is running, or nil.
func (o *ownership) warning() *finding.Finding {
	if o.rivalUntil.IsZero() {
		return nil
	}
	return finding.New(finding.CertManagerInjectorRunning)
}
