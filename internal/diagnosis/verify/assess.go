package verify

import (
	"cmp"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// Report is how a target stands with its servers.
type Report struct {
	// Results has an item for each ready endpoint, and one for each server whose calls reach none.
	Results []Result
	// Calls has the verdict on the real calls through each field, and FailedCalls the failures that no result accounts for.
	Calls       []FieldCall
	FailedCalls []Result
	// Forecast is the earliest of the results'.
	Forecast Forecast
	// Remarks are the findings that are no result's verdict. They include the audit of an unmanaged target's bundles.
	Remarks []*finding.Finding
	// Unused lists the retired CAs that every endpoint, ready or not, has shown that it does without.
	Unused bundle.Set
	// Endpoints names all those, if Unused has any.
	Endpoints map[target.Server][]probe.Endpoint
}

// Findings returns the verdicts on the endpoints and the calls that did not pass, and then the remarks.
func (r Report) Findings() (all []*finding.Finding) {
	for _, result := range slices.Concat(r.Results, r.FailedCalls) {
		if result.Finding != nil {
			all = append(all, result.Finding)
		}
	}
	return append(all, r.Remarks...)
}

// Result is the verdict on one endpoint.
type Result struct {
	Server target.Server
	// Endpoint is zero if calls to the server reach none.
	Endpoint probe.Endpoint
	// Fields are those through which calls fail, or else all that call the server.
	Fields []target.Field
	// Finding is nil if the endpoint passed.
	Finding *finding.Finding
	// AwaitsInjection is true if it fails, and either passes with the bundle that is due to be written, or has never got a bundle
	// because the injection is refused.
	AwaitsInjection bool
	// Starting is true if the server has endpoints, and none is ready yet.
	Starting bool
	// Call is set if the result is about real calls, and not about an endpoint.
	Call *FieldCall
	// remarks move to the report once the endpoint has been judged.
	remarks []*finding.Finding

	// The rest is set only if the endpoint's chain passed. Overdue is the first failure that no renewal is expected to put off.
	Forecast, Overdue Forecast

	// NeedsRetiredCA is true if the chain does not pass with the source's certificates alone.
	NeedsRetiredCA bool
}

// Fails reports whether calls to the endpoint fail, or our own attempt did.
func (r Result) Fails() bool {
	return finding.EffectOf(r.Finding).IsFailure()
}

// Assess judges what was seen of a target's servers.
func Assess(t Target, seen probe.Observations, now time.Time) Report {
	var report Report
	if !t.Managed {
		report.Remarks = AuditBundles(t.Fields, t.SelfManaged, now)
	}
	for _, server := range t.Servers() {
		called := t.only(func(f target.Field) bool { return f.Server == server && f.IsCalled() })
		if len(called.Fields) > 0 {
			report.add(called.assessServer(server, seen[server], now)...)
			report.Remarks = append(report.Remarks, called.serverRemarks(server, seen[server], report.Results)...)
			continue
		}
		uncalled := t.only(func(f target.Field) bool { return f.Server == server })
		for _, result := range uncalled.assessServer(server, seen[server], now) {
			if effect := finding.EffectOf(result.Finding); effect == finding.OutOfReach {
				continue
			} else if effect.IsProblem() {
				result.Finding = notCalled(result.Finding, result.Fields[0])
			}
			report.add(Result{Server: server, Endpoint: result.Endpoint, Fields: result.Fields, Finding: result.Finding})
		}
	}

	if t.UntilUnused {
		var remarks []*finding.Finding
		if report.Unused, remarks = t.unused(seen, now); len(report.Unused) > 0 {
			report.Endpoints = t.endpointNames(seen)
		}
		report.Remarks = append(report.Remarks, remarks...)
	}
	return report
}

// add leaves out of the count a result whose finding is only a note.
func (r *Report) add(results ...Result) {
	for _, result := range results {
		r.Remarks, result.remarks = append(r.Remarks, result.remarks...), nil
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
	if f.Webhook.Conversion != nil {
		why = "the CRD has one version"
	}
	return problem.WithReason(finding.NotCalled).WithOnlyConsequence("Nothing calls it, since " + why).
		WithFix("Remove the webhook, if it is a leftover")
}

// serverRemarks is for a target whose fields all have the server.
func (t Target) serverRemarks(server target.Server, seen probe.Observation, results []Result) (remarks []*finding.Finding) {
	if seen.ExternalName != "" {
		remarks = append(remarks, t.about(t.Fields, finding.New(finding.ServiceExternalName, server.Service)))
	}
	empty := t.only(func(f target.Field) bool { return f.Empty && !f.SkipsVerification }).Fields
	if len(empty) > 0 && slices.ContainsFunc(results, func(r Result) bool { return r.Server == server && r.Finding == nil }) {
		remarks = append(remarks, t.about(empty, finding.New(finding.SystemRoots).
			WithEvidence("Those cannot be seen from here, and this machine's were used instead")))
	}
	return remarks
}

// assessServer is for a target whose fields all have the server.
func (t Target) assessServer(server target.Server, seen probe.Observation, now time.Time) (results []Result) {
	if problem := serviceFinding(server, seen); problem != nil {
		results = []Result{{Server: server, Fields: t.Fields, Finding: t.about(t.Fields, problem), Starting: len(seen.Endpoints) > 0}}
	}

	var passing []string
	for _, e := range seen.Endpoints {
		if !e.Ready {
			continue
		}
		result := t.assessEndpoint(server, e, now)
		if results = append(results, result); result.Finding == nil {
			passing = append(passing, cmp.Or(e.Pod.Name, e.Address))
		}
	}
	for i, result := range results {
		if seen.Headless && len(passing) == len(results) {
			results[i].Finding = t.about(t.Fields, finding.New(finding.ServiceHeadless, server.Service).At(At(result.Endpoint)))
		} else if result.Finding != nil && result.Endpoint.Chain != nil && len(passing) > 0 {
			results[i].Finding = result.Finding.WithEvidence("The replicas differ: calls to " + text.List(passing) + " pass")
		}
	}

	if t.Kind.Name() == target.KindAPIService {
		return t.withAPICall(results, server, seen)
	}
	return results
}

// assessEndpoint reports what a call would meet first, unless the certificate is certain to fail and the path is not.
func (t Target) assessEndpoint(server target.Server, e probe.Endpoint, now time.Time) Result {
	result := Result{Server: server, Endpoint: e, Fields: t.Fields}
	if e.Chain != nil {
		result = t.assessChain(result, now)
	}
	switch unreached := t.reachability(e, server); {
	case unreached == nil:
	case result.Finding == nil:
		result.Finding = t.about(t.Fields, unreached.At(At(e)))
	default:
		result.Finding = result.Finding.Citing(unreached).WithDetail(unreached.Detail)
	}
	if finding.EffectOf(result.Finding) == finding.CallsFail {
		return result
	}
	if remark := pathRemark(e); remark != nil && (result.Finding == nil || remark.Rights != nil) {
		result.remarks = append(result.remarks, t.about(t.Fields, remark.At(At(e))))
	}
	return result
}

// about returns a finding with the entries of some fields, and with what its effect means for the requests that they guard.
func (t Target) about(fields []target.Field, f *finding.Finding) *finding.Finding {
	f = f.In(target.Entries(fields))
	if effect := finding.EffectOf(f); effect == finding.CallsMayFail {
		return f.WithConsequence(consequences("If the API server cannot reach it, ", t.Kind, fields)...)
	} else if effect == finding.CallsFail {
		return f.WithConsequence(consequences("So ", t.Kind, fields)...)
	}
	return f
}
