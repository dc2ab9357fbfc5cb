package injector

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// decision is a plan together with what it was made from.
type decision struct {
	target   *target.Target
	resolved resolve.Result
	plan     plan.Plan
	now      time.Time
}

func decide(t *target.Target, resolved resolve.Result, now time.Time) decision {
	return decision{target: t, resolved: resolved, plan: plan.New(t, resolved.Source, resolved.Policy, now), now: now}
}

// withoutSource returns the decision for a target whose source cannot be relied on. It only removes what is distrusted.
func withoutSource(t *target.Target, resolved resolve.Result, problem *sources.Refusal, now time.Time) decision {
	resolved.Source = plan.Source{Refusal: problem}
	return decide(t, resolved, now)
}

// dropsDistrusted reports whether the decision's write removes a distrusted certificate.
func (d decision) dropsDistrusted() bool {
	return len(d.resolved.Policy.Distrust.Among(d.plan.Dropped)) > 0
}

// inputHash identifies all that a plan depends on besides the target. If it is the same as when the target
// was last up to date, and until has not passed, then a write is needed only because of another writer.
type inputHash struct {
	origin string
	digest [sha256.Size]byte
	until  time.Time
}

func (d decision) inputs() inputHash {
	return inputHash{origin: d.resolved.CA.Origin, digest: digestOf(d.resolved), until: d.plan.Until}
}

func digestOf(resolved resolve.Result) [sha256.Size]byte {
	ca, policy := resolved.CA, resolved.Policy
	inputs := fmt.Append(make([]byte, 0, len(ca.Certificates)*hex.EncodedLen(sha256.Size)+256), ca.Origin, policy.Retention, policy.Distrust, policy.AddOnly || ca.Broken > 0)
	for _, certificate := range ca.Certificates {
		inputs = append(inputs, certificate.Fingerprint...)
	}
	return sha256.Sum256(inputs)
}

// isRepair reports whether the decision's write is needed only because another writer changed the target.
func (d decision) isRepair(applied inputHash) bool {
	return len(d.resolved.Policy.Unused) == 0 && d.inputs().digest == applied.digest && (applied.until.IsZero() || d.now.Before(applied.until))
}

// isRotation reports whether the decision's write adds a certificate that is new in the same source.
func (d decision) isRotation(applied inputHash) bool {
	inputs := d.inputs()
	return inputs.origin == applied.origin && inputs.digest != applied.digest && len(d.plan.Added) > 0
}

// outcome returns how the target stands if nothing is written.
func (d decision) outcome() outcome {
	return outcome{
		state:    State(d.plan.State),
		problem:  d.plan.Problem,
		warnings: d.resolved.Warnings,
		ca:       d.resolved.CA,
		decision: &d,
		next:     plan.Earliest(d.plan.Until, d.resolved.Recheck),
	}
}

// setback is what keeps a step from finishing now. The zero value is none.
type setback struct {
	// problem is nil unless the setback is worth reporting.
	problem *sources.Refusal
	// retry is when to try again. It is zero if something else will queue the target.
	retry time.Time
	// transient is true for a failure that should pass by itself.
	transient bool
	// conflict is true if the target was not as the cache has it.
	conflict bool
	// refused is true if nothing more is tried until something changes.
	refused bool
}

// with returns the outcome after a setback.
func (o outcome) with(s setback) outcome {
	o.problem, o.next, o.retrying = cmp.Or(s.problem, o.problem), plan.Earliest(o.next, s.retry), o.retrying || s.transient
	if s.refused {
		o.state = StateRefused
	}
	o.conflict = o.conflict || s.conflict
	return o
}

// serving returns the certificates under tls.crt beside the CA.
func (d decision) serving() bundle.Set {
	if d.resolved.CA.Holder == nil {
		return nil
	}
	return d.resolved.CA.Holder.Data[corev1.TLSCertKey].Certificates
}

// subject describes the target for verification, as it was before the decision's write.
func (d decision) subject() verify.Subject {
	s := verify.Subject{Kind: d.target.Kind, Fields: d.target.Fields, Current: d.plan.Trust.Current, Serving: d.serving()}
	if len(d.plan.Edits) > 0 {
		s.Planned = d.plan.Result.Fields
	}
	if len(s.Serving) > 0 {
		s.Secret = d.resolved.CA.Holder.Ref.String()
	}
	retention := d.resolved.Policy.Retention
	s.UntilUnused = retention == bundle.RetainUntilUnused() && len(d.plan.Trust.Retired) > 0
	if period, finite := retention.Period(); finite && len(d.plan.Trust.Retirements) > 0 {
		s.Removals = map[bundle.Fingerprint]time.Time{}
		for fingerprint, retired := range d.plan.Trust.Retirements {
			s.Removals[fingerprint] = retired.Add(period)
		}
	}
	return s
}
