package inspect

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// followFrom lists, for the reason of a fault, the reasons of the findings that follow from that fault.
var followFrom = map[finding.Reason][]finding.Reason{
	finding.CADistrusted:              {finding.DistrustedCAInSource},
	finding.RestartFailed:             {finding.ServerCertificateStale},
	finding.ServerCertificateExpiring: {finding.BundleExpiringSoon},
	finding.WithdrawalBlocked:         {finding.BrokenPEMBlock},
}

// faultsAmong returns one finding for each fault of a target. Both findings and the result have the most urgent finding
// first.
func faultsAmong(findings []*finding.Finding) (faults []*finding.Finding) {
	for _, f := range findings {
		follows := slices.ContainsFunc(findings, func(other *finding.Finding) bool { return followsFrom(f, other) })
		if !follows && !slices.ContainsFunc(faults, func(fault *finding.Finding) bool { return accountsFor(fault, f) }) {
			faults = append(faults, f)
		}
	}
	return faults
}

// followsFrom reports whether a finding is a consequence of another finding that is at least as urgent.
func followsFrom(f, other *finding.Finding) bool {
	// A server that has not loaded its new certificate still presents a certificate from the retired CA.
	keepsRetiredCA := other.Is(finding.ServerCertificateStale) && f.Is(finding.RetiredCAInUse) && f.Endpoint == other.Endpoint
	return other.Effect >= f.Effect && (keepsRetiredCA || f.Is(followFrom[other.Reason]...))
}

// accountsFor reports whether a fault makes a less urgent finding redundant.
func accountsFor(fault, f *finding.Finding) bool {
	// A guess from a Secret, or a suggestion of another source, would distract the reader from the repair.
	isGuess := f.Is(finding.ServingCertificateUntrusted, finding.ServingCertificateNameMismatch)
	sameCA := fault.Cause == finding.IssuerDistrusted && f.Is(finding.DistrustedCAInSource)
	isOffer := f.Effect == finding.Suggestion && fault.Fix.Text != finding.AdoptFix
	return fault.Reason != f.Reason && fault.Covers(f) || sameCA ||
		fault.Effect >= finding.CallsWillFail && isOffer || fault.Effect.IsFailure() && isGuess
}

// blameInjection gives each failure that waits for an injection the cause that holds the injection up.
func (i *TargetStatus) blameInjection() {
	if len(i.awaitInjection) == 0 {
		return
	}
	problem := Judge(i.findings).BundleProblem()
	if finding.EffectOf(problem) != finding.Refused {
		return
	}
	for n, f := range i.findings {
		if slices.Contains(i.awaitInjection, f) {
			i.findings[n] = f.Because(problem)
			i.onServers = append(i.onServers, i.findings[n])
		}
	}
}

// judge sets the target's verdict. It leaves out the accepted findings, and the findings that follow from them. If an
// accepted finding would have decided the class, the class is Accepted and never InOrder.
func (i *TargetStatus) judge(acceptances target.Acceptances) {
	key := types.NamespacedName{Namespace: i.Namespace, Name: i.Name}
	isAccepted := func(f *finding.Finding) bool { return acceptances.Has(f, i.Kind, key) }
	accepted := Judge(slices.DeleteFunc(slices.Clone(i.findings), func(f *finding.Finding) bool { return !isAccepted(f) }))
	i.findings = slices.DeleteFunc(slices.Clone(i.findings), func(f *finding.Finding) bool {
		return isAccepted(f) || slices.ContainsFunc(accepted.Findings, func(fault *finding.Finding) bool {
			return fault.Effect >= f.Effect && (followsFrom(f, fault) || accountsFor(fault, f))
		})
	})
	i.Verdict = Judge(i.findings)
	if i.Verdict.Cause == nil && accepted.Cause != nil {
		i.Verdict.Class = Accepted
	}
	for _, f := range accepted.Faults {
		i.Accepted = append(i.Accepted, f.Refusal())
	}
}
