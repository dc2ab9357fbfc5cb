package verify

import (
	"cmp"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Report is how a target stands with its servers.
type Report struct {
	// Results has an item for each ready endpoint, and one for each server whose calls reach none.
	Results []Result
	// Forecast is the earliest of the results'.
	Forecast Forecast
	// Notes are remarks on the target as a whole.
	Notes []*sources.Refusal
	// Unused lists the retired CAs that every endpoint, ready or not, has shown that it does without.
	Unused bundle.Set
}

// Result is the verdict on one endpoint.
type Result struct {
	Server target.Server
	// Endpoint is zero if calls to the server reach none.
	Endpoint Endpoint
	// Problem is nil if the endpoint passed.
	Problem *sources.Refusal
	// Starting is true if the server has endpoints, and none is ready yet.
	Starting bool

	// The rest is set only if the endpoint passed.
	Forecast Forecast
	// Stale is set if it presents another certificate than its Secret holds.
	Stale *sources.Refusal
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
		return r.Problem == nil && slices.ContainsFunc(s.fieldsOf(r.Server), func(f target.Field) bool { return f.Empty && !f.SkipsVerification })
	}) {
		report.Notes = append(report.Notes, sources.Refuse(ReasonSystemRoots, "The bundle is empty, so the API server uses its system's roots. Those cannot be seen from here, and this machine's were used instead").
			WithFix("Nothing, if the server's certificate is from a public CA"))
	}
	if s.UntilUnused {
		var keepers []*sources.Refusal
		report.Unused, keepers = s.unused(seen, now)
		report.Notes = append(report.Notes, keepers...)
	}
	return report
}

func (s Subject) fieldsOf(server target.Server) []target.Field {
	return slices.DeleteFunc(slices.Clone(s.Fields), func(f target.Field) bool { return f.Server != server })
}

func (s Subject) assessServer(server target.Server, seen Observation, now time.Time) (results []Result) {
	if seen.Problem != nil {
		starting := seen.Problem.Reason == ReasonNoEndpoints && len(seen.Endpoints) > 0
		return []Result{{Server: server, Problem: s.withConsequence(seen.Problem, s.fieldsOf(server)), Starting: starting}}
	}
	var passing []string
	for _, e := range seen.Endpoints {
		if !e.Ready {
			continue
		}
		result := s.assessEndpoint(server, e, now)
		if results = append(results, result); result.Problem == nil {
			passing = append(passing, cmp.Or(e.Pod.Name, e.Address))
		}
	}
	for _, result := range results {
		if result.Problem != nil && result.Endpoint.Chain != nil && len(passing) > 0 {
			result.Problem.Cause += ". The replicas differ: calls to " + text.Printable(text.List(passing)) + " pass"
		}
	}
	return results
}

func (s Subject) assessEndpoint(server target.Server, e Endpoint, now time.Time) Result {
	result := Result{Server: server, Endpoint: e}
	if e.Chain == nil {
		result.Problem = s.withConsequence(sources.Refuse(e.Failure.Reason, "%s %s", e, e.Failure.Cause).WithFix("%s", e.Failure.Fix), s.fieldsOf(server))
		return result
	}

	var fault *sources.Refusal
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
		if verdict.Fault != nil {
			fault, failing = cmp.Or(fault, verdict.Fault), append(failing, f)
		}
	}

	if fault != nil {
		problem := sources.Refuse(fault.Reason, "%s that %s", e.presents(), fault.Cause).WithFix("%s", fault.Fix)
		if s.holdsBetter(e.Chain, failing[0], now) {
			problem.Cause, problem.Fix = problem.Cause+". "+s.Secret+" holds a good one, which has not been loaded", e.restartAdvice()
		} else if s.Planned != nil && judgeField(e.Chain, s.Planned[judged], now).Fault == nil {
			problem.Fix = "It will pass once the CA is injected"
		}
		result.Problem = s.withConsequence(problem, failing)
		return result
	}
	if result.Forecast = forecast; !forecast.FailsAt.IsZero() && s.holdsBetter(e.Chain, s.Fields[judged], now) {
		result.Forecast.RenewalDue = time.Time{} // It has been renewed, and that did not help.
		result.Stale = sources.Refuse(ReasonStale, "%s that is not the one in %s. Unless it loads that, calls will fail from %s", e.presents(), s.Secret, FormatTime(forecast.FailsAt)).
			WithFix("%s", e.restartAdvice())
	}
	return result
}

// holdsBetter reports whether the Secret holds another certificate than the one presented, and one that would pass.
func (s Subject) holdsBetter(presented Chain, f target.Field, now time.Time) bool {
	stored := ServingChain(s.Serving, f.Server.Host())
	return stored != nil && !stored[0].Equal(presented[0]) && judgeField(stored, f, now).Fault == nil
}

// withConsequence returns a copy of a problem that also says what is at stake.
func (s Subject) withConsequence(problem *sources.Refusal, fields []target.Field) *sources.Refusal {
	explained := *problem
	switch problem.Reason { //nolint:exhaustive // Every other reason is a call that certainly fails.
	case ReasonNotChecked:
	case ReasonUnreachable, ReasonHeadless:
		explained.Cause += ". If the API server cannot reach it, " + consequence(s.Kind, fields)
	default:
		explained.Cause += ". So " + consequence(s.Kind, fields)
	}
	return &explained
}
