package verify

import (
	"cmp"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/finding"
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
	// Remarks are the findings that are no result's verdict.
	Remarks []*finding.Finding
	// Unused lists the retired CAs that every endpoint, ready or not, has shown that it does without.
	Unused bundle.Set
	// Endpoints names all those, if Unused has any.
	Endpoints map[target.Server][]Endpoint
}

// Result is the verdict on one endpoint.
type Result struct {
	Server target.Server
	// Endpoint is zero if calls to the server reach none.
	Endpoint Endpoint
	// Fields are those through which calls fail, or else all that call the server.
	Fields []target.Field
	// Finding is nil if the endpoint passed.
	Finding *finding.Finding
	// Starting is true if the server has endpoints, and none is ready yet.
	Starting bool
	Remarks  []*finding.Finding

	// The rest is set only if the endpoint's chain passed. Overdue is the first failure that no renewal is expected to put off.
	Forecast, Overdue Forecast
	// Stale is set if it presents another certificate than its Secret holds.
	Stale *finding.Finding
	// NeedsRetiredCA is true if the chain does not pass with the source's certificates alone.
	NeedsRetiredCA bool
}

// Assess judges what was seen of a target's servers. It is pure.
func Assess(s Subject, seen Observations, now time.Time) Report {
	var report Report
	for _, server := range s.Servers() {
		called := s.only(func(f target.Field) bool { return f.Server == server && !f.IsUnused() })
		if len(called.Fields) > 0 {
			report.add(called.assessServer(server, seen[server], now)...)
			report.Remarks = append(report.Remarks, called.serverRemarks(server, seen[server], report.Results)...)
			continue
		}
		unused := s.only(func(f target.Field) bool { return f.Server == server })
		for _, result := range unused.assessServer(server, seen[server], now) {
			if finding.EffectOf(result.Finding).IsProblem() {
				result.Finding = notCalled(result.Finding, result.Fields[0])
			}
			report.add(Result{Server: server, Endpoint: result.Endpoint, Fields: result.Fields, Finding: result.Finding})
		}
	}
	if s.UntilUnused {
		var remarks []*finding.Finding
		if report.Unused, remarks = s.unused(seen, now); len(report.Unused) > 0 {
			report.Endpoints = s.endpointNames(seen)
		}
		report.Remarks = append(report.Remarks, remarks...)
	}
	return report
}

// add leaves out of the count a result whose finding is only a note.
func (r *Report) add(results ...Result) {
	for _, result := range results {
		if result.Finding != nil && !finding.EffectOf(result.Finding).IsProblem() {
			r.Remarks = append(r.Remarks, result.Finding)
			continue
		}
		r.Results = append(r.Results, result)
		r.Forecast = r.Forecast.earliest(result.Forecast)
	}
}

// notCalled turns a finding on a field that the API server never calls through into a note.
func notCalled(problem *finding.Finding, f target.Field) *finding.Finding {
	why := "the webhook has no rules"
	if f.Webhook.APIVersion != "" {
		why = "the CRD has one version"
	}
	return finding.New(finding.NotCalled, "Nothing calls it, since %s. %s", why, problem.Cause).
		WithFix("Remove the webhook, if it is a leftover")
}

// serverRemarks returns the notes on a server that is the only one of the subject.
func (s Subject) serverRemarks(server target.Server, seen Observation, results []Result) (remarks []*finding.Finding) {
	if seen.ExternalName {
		remarks = append(remarks,
			s.explain("", finding.New(finding.ServiceExternalName,
				"Service %s is an ExternalName Service, so calls fail if the API server runs with --enable-aggregator-routing, "+
					"which cannot be seen from here", text.Printable(server.Service.String())).
				WithFix("Nothing, if calls work. Otherwise use a url"), s.Fields))
	}
	empty := s.only(func(f target.Field) bool { return f.Empty && !f.SkipsVerification }).Fields
	if len(empty) > 0 && slices.ContainsFunc(results, func(r Result) bool { return r.Server == server && r.Finding == nil }) {
		remarks = append(remarks, s.explain("", finding.New(finding.SystemRoots,
			"The bundle is empty, so the API server uses its system's roots. Those cannot be seen from here, and this machine's were used instead").
			WithFix("Nothing, if the server's certificate is from a public CA"), empty))
	}
	return remarks
}

// assessServer is for a subject whose fields all have the server.
func (s Subject) assessServer(server target.Server, seen Observation, now time.Time) (results []Result) {
	if seen.Finding != nil {
		starting := seen.Finding.Reason == finding.NoEndpoints && len(seen.Endpoints) > 0
		results = []Result{{Server: server, Fields: s.Fields, Finding: s.explain("", seen.Finding, s.Fields), Starting: starting}}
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
	for i, result := range results {
		if seen.Headless && len(passing) == len(results) {
			results[i].Finding = s.explain("",
				finding.New(finding.ServiceHeadless,
					"Service %s is headless, so calls fail unless the API server runs with --enable-aggregator-routing, which cannot be seen from here. "+
						"%s passes", server.Service, result.Endpoint).
					WithFix("Give the Service a cluster IP"), s.Fields)
		} else if result.Finding != nil && result.Endpoint.Chain != nil && len(passing) > 0 {
			results[i].Finding = finding.AddSentence(result.Finding, "The replicas differ: calls to "+text.Printable(text.List(passing))+" pass")
		}
	}
	if s.Kind.Name() == target.KindAPIService {
		return s.withAPICall(results, server, seen.APICalls[s.Name])
	}
	return results
}

// assessEndpoint reports what a call would meet first, unless the certificate is certain to fail and the path is not.
func (s Subject) assessEndpoint(server target.Server, e Endpoint, now time.Time) Result {
	result := Result{Server: server, Endpoint: e, Fields: s.Fields}
	if e.Chain != nil {
		result = s.assessChain(result, now)
	}
	switch unreached := s.reachability(e, server); {
	case unreached == nil:
	case result.Finding == nil:
		result.Finding = s.explain(e.String()+" ", unreached, s.Fields)
	default:
		result.Finding = finding.AddSentence(result.Finding, "It also "+unreached.Cause)
	}
	if finding.EffectOf(result.Finding) == finding.CallsFail {
		return result
	}
	if remark := pathRemark(e); remark != nil && result.Finding == nil {
		result.Remarks = append(result.Remarks, s.explain(e.String()+" ", remark, s.Fields))
	}
	return s.withReviews(result)
}

// explain returns a finding as it is shown: after the start of its sentence, with what is at stake and the entries that it is about.
func (s Subject) explain(start string, problem *finding.Finding, fields []target.Field) *finding.Finding {
	explained := &finding.Finding{Reason: problem.Reason, Cause: start + problem.Cause, Fix: problem.Fix}
	if effect := finding.EffectOf(problem); effect == finding.CallsMayFail && !fields[0].IsUnused() {
		explained.Cause += ". If the API server cannot reach it, " + consequence(s.Kind, fields)
	} else if effect == finding.CallsFail && !fields[0].IsUnused() {
		explained.Cause += ". So " + consequence(s.Kind, fields)
	}
	return finding.InEntries(explained, target.Entries(fields))
}
