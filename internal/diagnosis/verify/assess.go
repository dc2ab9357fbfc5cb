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

// TargetVerdict is the verdict on all of a target's servers.
type TargetVerdict struct {
	// Verdicts has a verdict for each ready endpoint, and for each server that has no ready endpoint.
	Verdicts []EndpointVerdict
	// Calls has the verdict on the real calls through each field. FailedCalls has the failed real calls that no endpoint's
	// verdict explains.
	Calls       []FieldCall
	FailedCalls []EndpointVerdict
	// Forecast is the earliest forecast of any endpoint.
	Forecast Forecast
	// Remarks are the findings that are not the verdict on an endpoint. They include the audit of an unmanaged target's
	// bundles.
	Remarks []*finding.Finding
	// Unused lists the retired CAs that no endpoint, ready or not, depends on.
	Unused bundle.Set
	// Endpoints lists the endpoints that were checked, if Unused is not empty.
	Endpoints map[target.Server][]probe.Endpoint
}

// Findings returns the findings on the endpoints and the real calls that did not pass, followed by the remarks.
func (r TargetVerdict) Findings() (all []*finding.Finding) {
	for _, result := range slices.Concat(r.Verdicts, r.FailedCalls) {
		if result.Finding != nil {
			all = append(all, result.Finding)
		}
	}
	return append(all, r.Remarks...)
}

// EndpointVerdict is the verdict on one endpoint.
type EndpointVerdict struct {
	Server target.Server
	// Endpoint is zero if the server has no ready endpoint.
	Endpoint probe.Endpoint
	// Fields are the fields through which calls fail. If the endpoint passes, they are all the fields that call the server.
	Fields []target.Field
	// Finding is nil if the endpoint passed.
	Finding *finding.Finding
	// AwaitsInjection is true if the endpoint fails only for lack of an injection. Either it passes with the bundle that is
	// due to be written, or the target has no bundle because its injection is refused.
	AwaitsInjection bool
	// Starting is true if the server has endpoints, and none is ready yet.
	Starting bool
	// Call is set if the verdict is about real calls, and not about an endpoint.
	Call *FieldCall
	// remarks are moved to the target's Remarks once the endpoint has been judged.
	remarks []*finding.Finding

	// These fields and the field below are set only if the endpoint's chain passed. Overdue is the first failure that no
	// renewal is expected to put off.
	Forecast, Overdue Forecast

	// NeedsRetiredCA is true if the chain does not pass with the source's certificates alone.
	NeedsRetiredCA bool
}

// Fails reports whether the API server's calls to the endpoint fail, or our own connection failed.
func (r EndpointVerdict) Fails() bool {
	return finding.EffectOf(r.Finding).IsFailure()
}

// Assess judges what was seen of a target's servers.
func Assess(t Target, seen probe.Observations, now time.Time) TargetVerdict {
	var report TargetVerdict
	if !t.Managed {
		report.Remarks = AuditBundles(t.Fields, t.SelfManaged, now)
	}
	for _, server := range t.Servers() {
		called := t.withFields(func(f target.Field) bool { return f.Server == server && f.IsCalled() })
		if len(called.Fields) > 0 {
			report.add(called.assessServer(server, seen[server], now)...)
			report.Remarks = append(report.Remarks, called.serverRemarks(server, seen[server], report.Verdicts)...)
			continue
		}
		uncalled := t.withFields(func(f target.Field) bool { return f.Server == server })
		for _, result := range uncalled.assessServer(server, seen[server], now) {
			if effect := finding.EffectOf(result.Finding); effect == finding.OutOfReach {
				continue
			} else if effect.IsProblem() {
				result.Finding = notCalled(result.Finding, result.Fields[0])
			}
			report.add(EndpointVerdict{Server: server, Endpoint: result.Endpoint, Fields: result.Fields, Finding: result.Finding})
		}
	}

	if t.UntilUnused {
		var remarks []*finding.Finding
		report.Unused, remarks = t.unused(seen, now)
		if len(report.Unused) > 0 {
			report.Endpoints = t.endpointNames(seen)
		}
		report.Remarks = append(report.Remarks, remarks...)
	}
	return report
}

// add adds the verdicts on endpoints. A verdict whose finding is not a problem becomes a remark, and does not count as an
// endpoint.
func (r *TargetVerdict) add(results ...EndpointVerdict) {
	for _, result := range results {
		r.Remarks, result.remarks = append(r.Remarks, result.remarks...), nil
		if result.Finding != nil && !finding.EffectOf(result.Finding).IsProblem() {
			r.Remarks = append(r.Remarks, result.Finding)
			continue
		}
		r.Verdicts = append(r.Verdicts, result)
		r.Forecast = r.Forecast.earliest(result.Forecast)
	}
}

// notCalled turns a finding into a note, for a field whose webhook the API server never calls.
func notCalled(problem *finding.Finding, f target.Field) *finding.Finding {
	why := "it has no rules"
	if f.Webhook.Conversion != nil {
		why = "the CRD has one version"
	}
	return problem.WithReason(finding.NotCalled).WithOnlyConsequence("Nothing calls the webhook, since " + why).
		WithFix("Remove the webhook, if it is a leftover")
}

// serverRemarks returns the notes on a server. All of the target's fields must call that server.
func (t Target) serverRemarks(server target.Server, seen probe.Observation, results []EndpointVerdict) (remarks []*finding.Finding) {
	if seen.ExternalName != "" {
		remarks = append(remarks, t.withConsequence(t.Fields, finding.New(finding.ServiceExternalName, server.Service)))
	}
	empty := t.withFields(func(f target.Field) bool { return f.Empty && !f.SkipsVerification }).Fields
	if len(empty) > 0 && slices.ContainsFunc(results, func(r EndpointVerdict) bool { return r.Server == server && r.Finding == nil }) {
		remarks = append(remarks, t.withConsequence(empty, finding.New(finding.SystemRoots).
			WithEvidence("The API server's root CAs cannot be seen from here, so this machine's root CAs were used instead")))
	}
	return remarks
}

// assessServer judges each ready endpoint of a server. All of the target's fields must call that server.
func (t Target) assessServer(server target.Server, seen probe.Observation, now time.Time) (results []EndpointVerdict) {
	if problem := serviceFinding(server, seen); problem != nil {
		results = []EndpointVerdict{{
			Server: server, Fields: t.Fields, Finding: t.withConsequence(t.Fields, problem), Starting: len(seen.Endpoints) > 0,
		}}
	}

	var passing []string
	for _, e := range seen.Endpoints {
		if !e.Ready {
			continue
		}
		result := t.assessEndpoint(server, e, now)
		results = append(results, result)
		if result.Finding == nil {
			passing = append(passing, cmp.Or(e.Pod.Name, e.Address))
		}
	}
	for i, result := range results {
		if seen.Headless && len(passing) == len(results) {
			results[i].Finding = t.withConsequence(t.Fields, finding.New(finding.ServiceHeadless, server.Service).At(At(result.Endpoint)))
		} else if result.Finding != nil && result.Endpoint.Chain != nil && len(passing) > 0 {
			results[i].Finding = result.Finding.WithEvidence("The replicas differ: calls to " + text.List(passing) + " pass")
		}
	}

	if t.Kind.Name() == target.KindAPIService {
		return t.withAPICall(results, server, seen)
	}
	return results
}

// assessEndpoint judges an endpoint's certificate and its reachability. If both fail, the finding is about the certificate,
// and cites the network fault.
func (t Target) assessEndpoint(server target.Server, e probe.Endpoint, now time.Time) EndpointVerdict {
	result := EndpointVerdict{Server: server, Endpoint: e, Fields: t.Fields}
	if e.Chain != nil {
		result = t.assessChain(result, now)
	}
	switch unreached := t.reachability(e, server); {
	case unreached == nil:
	case result.Finding == nil:
		result.Finding = t.withConsequence(t.Fields, unreached.At(At(e)))
	default:
		result.Finding = result.Finding.Citing(unreached).WithDetail(unreached.Detail)
	}
	if finding.EffectOf(result.Finding) == finding.CallsFail {
		return result
	}
	if remark := pathRemark(e); remark != nil && (result.Finding == nil || remark.Rights != nil) {
		result.remarks = append(result.remarks, t.withConsequence(t.Fields, remark.At(At(e))))
	}
	return result
}

// withConsequence returns a finding with the names of the fields' webhooks, and with what its effect means for the requests
// that those webhooks guard.
func (t Target) withConsequence(fields []target.Field, f *finding.Finding) *finding.Finding {
	f = f.ForWebhooks(target.Entries(fields))
	if effect := finding.EffectOf(f); effect == finding.CallsMayFail {
		return f.WithConsequence(consequences("If the API server cannot reach the server, ", t.Kind, fields)...)
	} else if effect == finding.CallsFail {
		return f.WithConsequence(consequences("So ", t.Kind, fields)...)
	}
	return f
}
