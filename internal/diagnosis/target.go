package diagnosis

import (
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// TargetOf describes a decision's target for verification, as it is before the decision's write.
func TargetOf(d reconcile.Decision) verify.Target {
	s := verify.NewTarget(d.Target)
	s.Current, s.Serving = d.Plan.Trust.Current, d.Serving()
	if len(d.Plan.Edits) > 0 {
		s.Planned = d.Plan.Result.Fields
	}
	if len(s.Serving) > 0 {
		s.Secret = d.Resolved.CA.Holder.Ref.String()
	}
	retention := d.Resolved.Policy.Retention
	s.UntilUnused = retention == bundle.RetainUntilUnused() && d.Plan.State != plan.StateRefused
	if period, finite := retention.Period(); finite && len(d.Plan.Trust.Retirements) > 0 {
		s.Removals = map[bundle.Fingerprint]time.Time{}
		for fingerprint, retired := range d.Plan.Trust.Retirements {
			s.Removals[fingerprint] = retired.Add(period)
		}
	}
	return s
}
