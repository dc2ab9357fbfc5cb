package reconcile

import (
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/target"
)

const (
	// rivalReleaseGap is the least time between two ownership-only writes while cert-manager's injector answers each.
	rivalReleaseGap = 10 * time.Minute
	// rivalTimeout is how long its entry must stay away before it is believed to have stopped.
	rivalTimeout = time.Minute
	// RivalPollPeriod is how often its Lease is read while it is believed to be running.
	RivalPollPeriod = 15 * time.Second
)

// ownershipPolicy says which of the injector's own entries leave the managedFields of one kind of target.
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

// yields reports whether the CA field of a target is given up because keeping it would make the next apply by Helm or kubectl conflict.
func (p ownershipPolicy) yields(t *target.Target) bool {
	return p.yieldToAppliers && t.Annotations[plan.ReleaseAnnotation] == "true" && !t.Managers.ArgoCD && len(t.Managers.Updated) > 0
}

// ownership decides when to remove entries from a target's managedFields.
//
// An entry that cert-manager's injector applied keeps the target's owner from removing or renaming
// a webhook. On a CRD, any entry that owns the CA, ours too, keeps it from dropping the conversion webhook.
type ownership struct {
	// due is since when a release has been waiting for a pause in CA writes.
	due time.Time
	// released is the time of the latest ownership-only write.
	released time.Time
	// cleared is true once an applied entry has been removed.
	cleared bool
	// rivalUntil is until when cert-manager's injector is believed to be running.
	rivalUntil time.Time
	// rivalStopped is the latest end of its Lease that has been acted on.
	rivalStopped time.Time
}

// endRivalry forgets cert-manager's injector if its Lease has ended. Each end counts once, since an injector that runs without
// leader election may have left an old Lease behind.
func (o *ownership) endRivalry(stopped time.Time) {
	if !stopped.IsZero() && !stopped.Equal(o.rivalStopped) {
		*o = ownership{rivalStopped: stopped}
	}
}

// observe recognises cert-manager's injector, which shares our name, by its applied entry coming back.
func (o *ownership) observe(m target.Managers, now time.Time) {
	if len(m.Applied) > 0 && (o.cleared || now.Sub(o.released) < rivalReleaseGap) {
		o.rivalUntil = now.Add(rivalTimeout)
	} else if !now.Before(o.rivalUntil) {
		o.rivalUntil = time.Time{}
	}
}

// delay returns until when an ownership-only write must wait, or zero.
func (o *ownership) delay(now time.Time) time.Time {
	if until := o.released.Add(rivalReleaseGap); !o.rivalUntil.IsZero() && until.After(now) {
		return until
	}
	return time.Time{}
}

// warning returns nil unless cert-manager's injector is believed to be running.
func (o *ownership) warning() *finding.Finding {
	if o.rivalUntil.IsZero() {
		return nil
	}
	return finding.New(finding.CertManagerInjectorRunning)
}
