package cause

import (
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
)

// outdated returns the next Certificate to renew because a CA above it has been replaced, and the issuance of that CA.
// cert-manager does not renew such a Certificate by itself. An intermediate comes before its leaf. Both results are nil if
// the presented chain is up to date.
func (f endpointFacts) outdated() (next, ca *workload.Issuance) {
	issuances := lineage(f.issuance())
	for i, issuance := range slices.Backward(issuances) {
		for depth, certificate := range storedChain(issuance) {
			if i+depth+1 == len(issuances) {
				break
			}
			ca = issuances[i+depth+1]
			if current := storedChain(ca); current != nil && !verify.Signed(current[0], certificate) {
				return issuance, ca
			}
		}
	}
	return nil, nil
}

// issuedByOldCA explains a presented chain that comes from a CA which its issuer no longer signs with. It returns nil for
// any other chain.
func (f endpointFacts) issuedByOldCA() *finding.Finding {
	next, ca := f.outdated()
	if next == nil {
		return nil
	}
	c := next.Certificate.Key
	found := finding.New(finding.IssuedByOldCA, c, ca.Secret.Key).WithCommands(finding.Renew(c))
	if f.bundleFollows(ca) {
		return found
	}
	found = found.WithEvidence("The target does not trust the new CA, and its source does not hold the new CA")
	if inject, possible := f.injectFix(); possible {
		return found.WithFixFirst(inject)
	}
	return found.WithFix("Add the new CA to the target's bundle, and only then renew the Certificate").WithAction(finding.EditTarget)
}

// bundleFollows reports whether the target trusts a new CA, or will be given it once a Certificate has been renewed.
func (f endpointFacts) bundleFollows(ca *workload.Issuance) bool {
	trusted := f.target.Certificates().Union(f.target.Current)
	return verify.Judge(storedChain(ca), trusted, "", f.now).Fault == nil || f.isSourceInLineage()
}

// isSourceInLineage reports whether the target's source is the Secret of the presented certificate, or of a CA above it.
func (f endpointFacts) isSourceInLineage() bool {
	return slices.ContainsFunc(lineage(f.issuance()), func(i *workload.Issuance) bool {
		return i.Secret != nil && f.target.Secret == "Secret "+i.Secret.Key.String()
	})
}

// trustsRenewal reports whether the target is known to trust the certificate that a renewal would issue.
func (f endpointFacts) trustsRenewal() bool {
	ca := f.issuance().CA
	return f.isSourceInLineage() || storedChain(ca) != nil && f.bundleFollows(ca)
}

// oldCA explains calls that fail because the old CA has been removed from the bundle, or has expired.
func oldCA(f endpointFacts) *finding.Finding {
	if !f.Finding.Is(finding.ServerUntrusted, finding.ServerCertificateExpired) || len(f.Fields[0].Certificates) == 0 ||
		f.Finding.Cause == finding.Cause(finding.ServerCertificateExpired) {
		return nil
	}
	return f.issuedByOldCA()
}

// rotationIncomplete warns of a passing endpoint whose certificate still comes from an old CA.
func (f endpointFacts) rotationIncomplete() *finding.Finding {
	found := f.issuedByOldCA()
	if found == nil {
		return nil
	}
	found, end := found.WithReason(finding.RotationIncomplete), f.endOfOldCA()
	if end.IsZero() {
		return found.WithConsequence("So the old CA is still needed")
	}
	return found.WithEffect(finding.CallsWillFail).WithFailureAt(end).
		WithConsequence("Unless the Certificate is renewed, calls will fail from " + verify.FormatTime(end))
}

// followsFromOldCA reports whether an incomplete rotation of the endpoint's certificate accounts for a remark.
func (f endpointFacts) followsFromOldCA(remark *finding.Finding) bool {
	return remark.Cause == finding.SecretOnRetiredCA || remark.Endpoint == verify.At(f.Endpoint) &&
		(remark.Is(finding.RetiredCAInUse, finding.RetiredCALeaving) || remark.Cause == finding.IssuerExpiring)
}

// endOfOldCA returns when calls will fail for a chain from an old CA. It is zero if the leaf's next renewal ends the
// rotation in time.
func (f endpointFacts) endOfOldCA() time.Time {
	next, ca := f.outdated()
	end, renewal := f.Forecast.FailsAt, next.Certificate.RenewalTime
	switch {
	case !f.bundleFollows(ca) && !end.IsZero(): // The renewal itself will make calls fail.
		return plan.Earliest(end, renewal)
	case end.Equal(f.Endpoint.Chain[0].NotAfter), next == f.issuance() && !renewal.IsZero() && renewal.Before(end):
		return time.Time{}
	}
	return end
}
