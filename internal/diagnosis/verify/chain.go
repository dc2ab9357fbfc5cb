package verify

import (
	"cmp"
	"crypto/x509"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// assessChain judges the chain that an endpoint presented, against the bundle of each field.
func (t Target) assessChain(result EndpointVerdict, now time.Time) EndpointVerdict {
	var (
		e                 = result.Endpoint
		fault             *finding.Finding
		failing           []target.Field
		verdict           ChainVerdict
		forecast, overdue Forecast
		judged            int
	)
	for i, f := range t.Fields {
		// A configuration's entries nearly always hold the same bundle, so they share one verdict.
		if i == 0 || !f.Certificates.Equal(t.Fields[judged].Certificates) || f.Empty != t.Fields[judged].Empty {
			verdict, judged = JudgeField(e.Chain, f, now), i
			first, firstOverdue := t.forecast(e.Chain, i, verdict, now)
			forecast, overdue = forecast.earliest(first), overdue.earliest(firstOverdue)
			if remark := t.revocationRemark(e, verdict); remark != nil && len(result.remarks) == 0 {
				result.remarks = append(result.remarks, remark)
			}
		}
		if verdict.Fault != nil {
			fault, failing = cmp.Or(fault, verdict.Fault), append(failing, f)
		}
	}
	if fault == nil {
		result.Forecast, result.Overdue = forecast, overdue
		result.NeedsRetiredCA = len(t.Current) > 0 && len(t.retired()) > 0 && Judge(e.Chain, t.Current, "", now).Fault != nil
		if !overdue.FailsAt.IsZero() && overdue.FailsAt.Sub(now) <= ExpiryNotice {
			result.remarks = append(result.remarks, t.forecastFinding(e, overdue))
		}
		return result
	}

	unusable := BundleFinding(failing[0], now)
	if unusable != nil && (fault.Is(finding.ServerUntrusted) || fault.Cause == finding.IssuerExpired) {
		fault = unusable.WithReason(fault.Reason)
	} else if fault.Is(finding.ServerUntrusted) && !failing[0].Empty {
		// Nothing here shows whether the certificate or the bundle is wrong, so the fix names both.
		fault = fault.WithFix("If the certificate is the right one, put its CA in the bundle. " +
			"Otherwise issue the certificate again from a CA in the bundle").WithAction(finding.Reissue)
	}
	presented := Presented(e.Chain)
	if fault.Cause == finding.Cause(finding.ServerCertificateExpired) {
		presented = Presented(e.Chain, e.Chain[0].NotAfter)
	}
	result.Finding, result.Fields = t.withConsequence(failing, fault.At(At(e)).WithEvidence(presented)), failing
	result.AwaitsInjection = t.awaitsInjection(e.Chain, fault, failing[0], now)
	return result
}

func (t Target) awaitsInjection(chain probe.Chain, fault *finding.Finding, failing target.Field, now time.Time) bool {
	if t.Planned == nil {
		return t.Managed && fault.Is(finding.ServerUntrusted) && len(failing.Certificates) == 0
	}
	return !slices.ContainsFunc(t.Planned, func(f target.Field) bool { return JudgeField(chain, f, now).Fault != nil })
}

// revocationRemark warns of an endpoint that passes only through a key that is about to be revoked. It returns nil for any
// other endpoint.
func (t Target) revocationRemark(e probe.Endpoint, verdict ChainVerdict) *finding.Finding {
	revoked := func(c *x509.Certificate) bool { return t.Revoked.Has(bundle.FingerprintOf(c.RawSubjectPublicKeyInfo)) }
	if len(t.Revoked) == 0 || len(verdict.Paths) == 0 ||
		slices.ContainsFunc(verdict.Paths, func(path []*x509.Certificate) bool { return !slices.ContainsFunc(path, revoked) }) {
		return nil
	}
	return t.withConsequence(t.Fields, finding.New(finding.RevokedCAInUse).At(At(e)).WithEvidence(Presented(e.Chain)).
		WithConsequence("So calls to the server will fail once the CA is distrusted"))
}
