package verify

import (
	"cmp"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/reason"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// Report is how a target stands with its servers.
type Report struct {
	// Results has an item for each ready endpoint, and one for each server whose calls reach none.
	Results []Result
	// Forecast is the earliest of the results'.
	Forecast Forecast
	// Notes are remarks on the target as a whole.
	Notes []*reason.Finding
	// Unused lists the retired CAs that every endpoint, ready or not, has shown that it does without.
	Unused bundle.Set
}

// Result is the verdict on one endpoint.
type Result struct {
	Server target.Server
	// Endpoint is zero if calls to the server reach none.
	Endpoint Endpoint
	// Finding is nil if the endpoint passed.
	Finding *reason.Finding
	// Starting is true if the server has endpoints, and none is ready yet.
	Starting bool

	// The rest is set only if the endpoint passed.
	Forecast Forecast
	// Stale is set if it presents another certificate than its Secret holds.
	Stale *reason.Finding
}

// Assess judges what was seen of a target's servers. It is pure.
func Assess(s Subject, seen Observations, now time.Time) Report {
	var report Report
	for _, server := range s.servers() {
		report.Results = append(report.Results, s.assessServer(server, seen[server], now)...)
	}
	for _, result := range report.Results {
		report.Forecast = report.Forecast.earliest(result.Forecast)
	}
	if slices.ContainsFunc(report.Results, func(r Result) bool {
		return r.Finding == nil && slices.ContainsFunc(s.fieldsOf(r.Server), func(f target.Field) bool { return f.Empty && !f.SkipsVerification })
	}) {
		report.Notes = append(report.Notes, reason.Findingf(reason.SystemRoots,
			"The bundle is empty, so the API server uses its system's roots. Those cannot be seen from here, and this machine's were used instead").
			WithFix("Nothing, if the server's certificate is from a public CA"))
	}
	if s.UntilUnused {
		var notes []*reason.Finding
		report.Unused, notes = s.unused(seen, now)
		report.Notes = append(report.Notes, notes...)
	}
	return report
}

func (s Subject) fieldsOf(server target.Server) []target.Field {
	return slices.DeleteFunc(slices.Clone(s.Fields), func(f target.Field) bool { return f.Server != server })
}

func (s Subject) assessServer(server target.Server, seen Observation, now time.Time) (results []Result) {
	if seen.Finding != nil {
		starting := seen.Finding.Reason == reason.NoEndpoints && len(seen.Endpoints) > 0
		return []Result{{Server: server, Finding: s.withConsequence(seen.Finding, s.fieldsOf(server)), Starting: starting}}
	}
	var passing []string
	for _, e := range seen.Endpoints {
		if !e.Ready {
			continue
		}
		result := s.assessEndpoint(server, e, now)
		if results = append(results, result); result.Finding == nil {
			passing = append(passing, cmp.Or(e.Pod.Name, e.Address))
		}
	}
	for _, result := range results {
		if result.Finding != nil && result.Endpoint.Chain != nil && len(passing) > 0 {
			result.Finding.Cause += ". The replicas differ: calls to " + text.Printable(text.List(passing)) + " pass"
		}
	}
	return results
}

func (s Subject) assessEndpoint(server target.Server, e Endpoint, now time.Time) Result {
	result := Result{Server: server, Endpoint: e}
	if e.Chain == nil {
		result.Finding = s.withConsequence(reason.Findingf(e.Finding.Reason, "%s %s", e, e.Finding.Cause).
			WithFix("%s", e.Finding.Fix), s.fieldsOf(server))
		return result
	}

	var finding *reason.Finding
	var failing []target.Field
	var verdict Verdict
	var forecast Forecast
	judged := -1
	for i, f := range s.Fields {
		if f.Server != server {
			continue
		}
		// A configuration's entries nearly always hold the same bundle, so they share one verdict.
		if judged < 0 || !f.Certificates.Equal(s.Fields[judged].Certificates) || f.Empty != s.Fields[judged].Empty {
			verdict, judged = judgeField(e.Chain, f, now), i
			forecast = forecast.earliest(s.forecast(e.Chain, i, verdict, now))
		}
		if verdict.Finding != nil {
			finding, failing = cmp.Or(finding, verdict.Finding), append(failing, f)
		}
	}

	if finding != nil {
		explained := reason.Findingf(finding.Reason, "%s that %s", e.presents(), finding.Cause).WithFix("%s", finding.Fix)
		if s.secretHasPassingCertificate(e.Chain, failing[0], now) {
			explained.Cause, explained.Fix = explained.Cause+". "+s.Secret+" holds a good one, which has not been loaded", e.restartAdvice()
		} else if s.Planned != nil && judgeField(e.Chain, s.Planned[judged], now).Finding == nil {
			explained.Fix = "It will pass once the CA is injected"
		}
		result.Finding = s.withConsequence(explained, failing)
		return result
	}
	if result.Forecast = forecast; !forecast.FailsAt.IsZero() && s.secretHasPassingCertificate(e.Chain, s.Fields[judged], now) {
		result.Forecast.RenewalDue = time.Time{} // It has been renewed, and that did not help.
		result.Stale = reason.Findingf(reason.ServerCertificateStale,
			"%s that is not the one in %s. Unless it loads that, calls will fail from %s", e.presents(), s.Secret, FormatTime(forecast.FailsAt)).
			WithFix("%s", e.restartAdvice())
	}
	return result
}

// secretHasPassingCertificate reports whether the Secret holds another certificate than the one presented, and one that would pass.
func (s Subject) secretHasPassingCertificate(presented Chain, f target.Field, now time.Time) bool {
	stored := ServingChain(s.Serving, f.Server.Host())
	return stored != nil && !stored[0].Equal(presented[0]) && judgeField(stored, f, now).Finding == nil
}

// withConsequence returns a copy of a finding that also says what is at stake.
func (s Subject) withConsequence(finding *reason.Finding, fields []target.Field) *reason.Finding {
	explained := *finding
	if effect := reason.EffectOf(finding); effect == reason.CallsMayFail || finding.Reason == reason.ServiceHeadless {
		explained.Cause += ". If the API server cannot reach it, " + consequence(s.Kind, fields)
	} else if effect == reason.CallsFail {
		explained.Cause += ". So " + consequence(s.Kind, fields)
	}
	return &explained
}
