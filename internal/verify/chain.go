package verify

import (
	"cmp"
	"crypto/x509"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// assessChain returns a result with the verdict on what its endpoint presented.
func (s Subject) assessChain(result Result, now time.Time) Result {
	var (
		e                 = result.Endpoint
		problem           *finding.Finding
		failing           []target.Field
		verdict           Verdict
		forecast, overdue Forecast
		judged            int
	)
	for i, f := range s.Fields {
		// A configuration's entries nearly always hold the same bundle, so they share one verdict.
		if i == 0 || !f.Certificates.Equal(s.Fields[judged].Certificates) || f.Empty != s.Fields[judged].Empty {
			verdict, judged = JudgeField(e.Chain, f, now), i
			first, firstOverdue := s.forecast(e.Chain, i, verdict, now)
			forecast, overdue = forecast.earliest(first), overdue.earliest(firstOverdue)
			if remark := s.revocationRemark(e, f, verdict); remark != nil && len(result.Remarks) == 0 {
				result.Remarks = append(result.Remarks, remark)
			}
		}
		if verdict.Finding != nil {
			problem, failing = cmp.Or(problem, verdict.Finding), append(failing, f)
		}
	}

	if problem != nil {
		explained := *problem
		switch {
		case s.secretHasPassingCertificate(e.Chain, failing[0], now):
			explained.Cause, explained.Fix = explained.Cause+s.NotLoadedSentence(), e.RestartAdvice()
		case s.Planned != nil && JudgeField(e.Chain, s.Planned[judged], now).Finding == nil:
			explained.Fix = FixedByInjection
		case problem.Reason == finding.ServerUntrusted && !failing[0].Empty:
			explained.Fix = "" // The certificate or the bundle is wrong, and nothing here shows which.
		}
		result.Finding, result.Fields = s.explain(e.Presents()+" that ", &explained, failing), failing
		return result
	}
	result.Forecast, result.Overdue = forecast, overdue
	result.NeedsRetiredCA = len(s.Current) > 0 && len(s.retired()) > 0 && Judge(e.Chain, s.Current, "", now).Finding != nil
	if !forecast.FailsAt.IsZero() && s.secretHasPassingCertificate(e.Chain, s.Fields[judged], now) {
		result.Stale = StaleFinding(result, s.Secret).WithFix("%s", e.RestartAdvice())
	}
	return result
}

// NotLoadedSentence is added to a finding on a server whose source has a certificate that would pass.
func (s Subject) NotLoadedSentence() string {
	return ". " + s.Secret + " holds a good one, which has not been loaded"
}

// FixedByInjection is the fix for a server that passes with the bundle that is about to be written.
const FixedByInjection = "It will pass once the CA is injected"

// StaleFinding is the finding on an endpoint that passes, and has not loaded the certificate in a Secret.
func StaleFinding(r Result, secret string) *finding.Finding {
	return finding.InEntries(finding.New(finding.ServerCertificateStale,
		"%s that is not the one in %s. Unless it loads that, calls will fail from %s",
		r.Endpoint.Presents(), secret, FormatTime(r.Forecast.FailsAt)), target.Entries(r.Fields))
}

// secretHasPassingCertificate reports whether the Secret holds another certificate than the one presented, and one that would pass.
func (s Subject) secretHasPassingCertificate(presented Chain, f target.Field, now time.Time) bool {
	stored := ServingChain(s.Serving, f.Server.Host())
	return stored != nil && !stored[0].Equal(presented[0]) && JudgeField(stored, f, now).Finding == nil
}

// revocationRemark returns nil unless each path by which an endpoint passes has a revoked key in it.
func (s Subject) revocationRemark(e Endpoint, f target.Field, verdict Verdict) *finding.Finding {
	revoked := func(c *x509.Certificate) bool { return s.Revoked.Has(bundle.FingerprintOf(c.RawSubjectPublicKeyInfo)) }
	if len(s.Revoked) == 0 || len(verdict.Paths) == 0 ||
		slices.ContainsFunc(verdict.Paths, func(path []*x509.Certificate) bool { return !slices.ContainsFunc(path, revoked) }) {
		return nil
	}
	return s.explain(e.Presents(),
		finding.New(finding.RevokedCAInUse, " that depends on what is being revoked, so its calls will fail once that is distrusted").
			WithFix("First reissue its certificate from the new CA, and have it load that"), s.FieldsOf(f.Server))
}
