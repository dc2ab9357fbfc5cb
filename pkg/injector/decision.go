package injector

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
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
	inputs := fmt.Append(nil, ca.Origin, policy.Retention, policy.AddOnly || ca.Broken > 0)
	for _, certificate := range ca.Certificates {
		inputs = append(inputs, certificate.Fingerprint...)
	}
	return sha256.Sum256(inputs)
}

// isRepair reports whether the decision's write is needed only because another writer changed the target.
func (d decision) isRepair(applied inputHash) bool {
	return d.inputs().digest == applied.digest && (applied.until.IsZero() || d.now.Before(applied.until))
}

// isRotation reports whether the decision's write adds a certificate that is new in the same source.
func (d decision) isRotation(applied inputHash) bool {
	inputs := d.inputs()
	return inputs.origin == applied.origin && inputs.digest != applied.digest && len(d.plan.Added) > 0
}

// outcome returns how the target stands if nothing is written.
func (d decision) outcome() outcome {
	return outcome{
		state:    d.plan.State,
		problem:  d.plan.Problem,
		warnings: d.resolved.Warnings,
		ca:       d.resolved.CA,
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
}

// with returns the outcome after a setback.
func (o outcome) with(s setback) outcome {
	o.problem, o.next, o.retrying = cmp.Or(s.problem, o.problem), plan.Earliest(o.next, s.retry), o.retrying || s.transient
	o.conflict = o.conflict || s.conflict
	return o
}
