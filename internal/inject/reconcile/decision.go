package reconcile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// Decision is a plan together with its inputs.
type Decision struct {
	Target   *target.Target
	Resolved resolve.Resolution
	Plan     plan.Plan
	Now      time.Time
}

// Decide plans for a target whose source has been resolved.
func Decide(t *target.Target, resolved resolve.Resolution, now time.Time) Decision {
	d := Decision{Target: t, Resolved: resolved, Plan: plan.New(t, resolved.Source, resolved.Policy, now), Now: now}
	d.Plan.Finding, d.Resolved.Warnings = d.WithHint(d.Plan.Finding), nil
	for _, warning := range resolved.Warnings {
		d.Resolved.Warnings = append(d.Resolved.Warnings, d.WithHint(warning))
	}
	return d
}

// WithHint gives a finding its hint, if the finding's action is on the target or on its source.
func (d Decision) WithHint(f *finding.Finding) *finding.Finding {
	return d.Resolved.WithHint(d.Target, f)
}

// withoutSource returns the decision for a target whose source cannot be relied on. That decision only removes distrusted
// certificates.
func withoutSource(t *target.Target, resolved resolve.Resolution, problem *finding.Finding, now time.Time) Decision {
	resolved.Source = plan.Source{Finding: problem}
	return Decide(t, resolved, now)
}

// addingOnly returns the decision that keeps every retired CA.
func (d Decision) addingOnly() Decision {
	d.Resolved.Policy.AddOnly = true
	return Decide(d.Target, d.Resolved, d.Now)
}

// dropsDistrusted reports whether the decision's write removes a distrusted certificate.
func (d Decision) dropsDistrusted() bool {
	return len(d.Resolved.Policy.Distrust.Among(d.Plan.Dropped)) > 0
}

// Distrusted returns the distrusted certificates of the source.
func (d Decision) Distrusted() bundle.Set {
	return d.Resolved.Policy.Distrust.Among(d.Resolved.CA.Certificates)
}

// inputHash identifies everything that a plan depends on besides the target. If the hash is the same as when the target was
// last up to date, and until has not passed, then only another writer can have made a write necessary.
type inputHash struct {
	origin string
	digest [sha256.Size]byte
	until  time.Time
}

func (d Decision) inputs() inputHash {
	return inputHash{origin: d.Resolved.CA.Origin, digest: digestOf(d.Resolved), until: d.Plan.Until}
}

func digestOf(resolved resolve.Resolution) [sha256.Size]byte {
	ca, policy := resolved.CA, resolved.Policy
	inputs := make([]byte, 0, len(ca.Certificates)*hex.EncodedLen(sha256.Size)+256)
	inputs = fmt.Append(inputs, ca.Origin, policy.Retention, policy.Distrust, policy.AddOnly || ca.Broken > 0)
	for _, certificate := range ca.Certificates {
		inputs = append(inputs, certificate.Fingerprint...)
	}
	return sha256.Sum256(inputs)
}

// isRepair reports whether the decision's write is needed only because another writer changed the target.
func (d Decision) isRepair(applied inputHash) bool {
	return len(d.Resolved.Policy.Unused) == 0 && d.inputs().digest == applied.digest && (applied.until.IsZero() || d.Now.Before(applied.until))
}

// isRotation reports whether the decision's write adds a certificate that is new in the same source.
func (d Decision) isRotation(applied inputHash) bool {
	inputs := d.inputs()
	return inputs.origin == applied.origin && inputs.digest != applied.digest && len(d.Plan.Added) > 0
}

// outcome returns the outcome for the target if nothing is written.
func (d Decision) outcome() outcome {
	return outcome{
		state:    d.Plan.State,
		problem:  d.Plan.Finding,
		warnings: d.Resolved.Warnings,
		ca:       d.Resolved.CA,
		decision: &d,
		next:     plan.Earliest(d.Plan.Until, d.Resolved.Recheck),
	}
}

// attemptResult says why an attempt to read or write did not succeed, and when to try again. It is zero after a success.
type attemptResult struct {
	// problem is nil unless the failure is worth reporting.
	problem *finding.Finding
	// retry is when to try again. It is zero if something else will queue the target.
	retry time.Time
	// transient is true for a failure that should pass by itself.
	transient bool
	// conflict is true if the API server has a newer version of the target than the cache.
	conflict bool
	// refused is true if the write is not tried again until the target or its source changes.
	refused bool
}

// with returns the outcome, updated with the result of an attempt.
func (o outcome) with(s attemptResult) outcome {
	o.problem, o.next, o.retrying = cmp.Or(s.problem, o.problem), plan.Earliest(o.next, s.retry), o.retrying || s.transient
	if s.refused {
		o.state = plan.StateRefused
	}
	o.conflict = o.conflict || s.conflict
	return o
}

// Serving returns the certificates under tls.crt in the object that holds the CA.
func (d Decision) Serving() bundle.Set {
	if d.Resolved.CA.Holder == nil {
		return nil
	}
	return d.Resolved.CA.Holder.Data[corev1.TLSCertKey].Certificates
}
