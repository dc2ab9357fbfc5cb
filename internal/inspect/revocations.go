package inspect

import (
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// Revocations is what the injectors' Leases and Deployments say about revocations. installed.Injectors describes its
// methods.
type Revocations interface {
	ExplainRevocation(bundle.Set) (evidence []string, lift finding.Fix)
	UnflaggedRevocations() []string
}

// explainRevocations adds to each finding that a revocation has caused where the revocation is recorded, and how to lift it.
// A search for a revoked certificate gets no such advice.
func (e *evaluation) explainRevocations() {
	for n := range e.Targets {
		i := &e.Targets[n]
		if e.Revocations == nil || e.search != nil || i.Decision.Target == nil || !i.Decision.Target.Managed {
			continue
		}
		evidence, lift := e.Revocations.ExplainRevocation(i.Decision.Distrusted())
		i.amend(func(f *finding.Finding) *finding.Finding {
			switch {
			case f.Is(finding.WritePending):
				dropping, _ := e.Revocations.ExplainRevocation(i.Decision.Plan.Dropped)
				return f.WithEvidence(dropping...)
			case f.Is(finding.CADistrusted, finding.DistrustedCAInSource) || f.Cause == finding.IssuerDistrusted:
				return f.WithEvidence(evidence...).FixedBy(f.Fix.Then(lift))
			case len(evidence) == 0:
				return f.WithEvidence(e.Revocations.UnflaggedRevocations()...)
			}
			return f
		}, finding.WritePending, finding.CADistrusted, finding.DistrustedCAInSource, finding.ServerUntrusted)
	}
}
