package verify

import (
	"cmp"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/dryrun"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// WithCalls adds the verdicts on the real calls to the verdict on the endpoints. A real call settles what our own checks
// left open.
func (t Target) WithCalls(report TargetVerdict, calls dryrun.Calls, changed, now time.Time) TargetVerdict {
	report.Verdicts, report.Remarks = slices.Clone(report.Verdicts), slices.Clone(report.Remarks)
	var servers []target.Server
	byServer := map[target.Server][]FieldCall{}
	for _, f := range t.Fields {
		if call, gathered := calls[f.Entry()]; gathered {
			if byServer[f.Server] == nil {
				servers = append(servers, f.Server)
			}
			c := t.JudgeCall(f, call, changed, now)
			report.Calls, byServer[f.Server] = append(report.Calls, c), append(byServer[f.Server], c)
		}
	}
	for _, server := range servers {
		t.addCalls(&report, server, byServer[server])
	}
	return report
}

// addCalls adds the verdicts on the real calls to one server.
func (t Target) addCalls(report *TargetVerdict, server target.Server, calls []FieldCall) {
	var fields []target.Field
	byField := map[*target.Webhook]*FieldCall{}
	for i, c := range calls {
		fields, byField[c.Field.Webhook] = append(fields, c.Field), &calls[i]
	}
	has := func(result CallResult) bool {
		return slices.ContainsFunc(calls, func(c FieldCall) bool { return c.Result == result })
	}
	if has(CallPassed) && !has(CallFailed) {
		t.clearNetworkFindings(report, server)
	}
	for _, found := range target.FindInEach(fields, func(f target.Field) []*finding.Finding {
		c := byField[f.Webhook]
		// A failed patch or matchCondition is a fault of its own, whatever the state of the server.
		if !c.Finding.Is(finding.PatchFailed, finding.MatchConditionFailed) && t.accountsFor(report, *c) {
			return nil
		}
		return []*finding.Finding{c.Finding}
	}) {
		problem := t.withConsequence(found.Fields, found.Finding)
		if problem.Is(finding.PatchFailed) {
			problem = problem.WithOnlyConsequence("So requests are refused, whatever the failurePolicy")
		}
		if c := byField[found.Fields[0].Webhook]; c.Result == CallFailed {
			report.FailedCalls = append(report.FailedCalls, EndpointVerdict{Server: server, Fields: found.Fields, Finding: problem, Call: c})
			report.Remarks = slices.DeleteFunc(report.Remarks, func(f *finding.Finding) bool { return f.Is(finding.APIServerUsesProxy) })
		} else {
			report.Remarks = append(report.Remarks, problem)
		}
	}
}

// accountsFor reports whether our own checks already say that calls through a field fail. If they only say that calls may
// fail, and a real call has reached no server, it makes that finding certain.
func (t Target) accountsFor(report *TargetVerdict, c FieldCall) (accounted bool) {
	for i, r := range report.Verdicts {
		if !slices.ContainsFunc(r.Fields, func(f target.Field) bool { return f.Webhook == c.Field.Webhook }) {
			continue
		}
		namesService := r.Finding != nil && (r.Finding.Cause == finding.URLNamesService || r.Finding.Cause == finding.URLNamesMissingService)
		doubted := namesService || r.Finding.Is(finding.ServerUnreachable, finding.ClientCertificateRequired, finding.ServiceHeadless)
		if doubted && r.Finding.Effect != finding.CallsFail && c.Finding.Is(finding.CallsFailing) && c.Finding.Effect == finding.CallsFail {
			if namesService {
				r.Finding = r.Finding.WithReason(finding.CallsFailing)
			} else if r.Finding.Is(finding.ServerUnreachable) {
				r.Finding = r.Finding.WithFix("Check that the server listens on that port, and that no firewall or NetworkPolicy is in the way").
					WithAction(finding.ReadServerLog)
			}
			report.Verdicts[i].Finding = r.Finding.WithEffect(finding.CallsFail).WithEvidence("A real call has failed").
				WithDetail(cmp.Or(c.Failure.Text, r.Finding.Detail)).WithOnlyConsequence(consequences("So ", t.Kind, r.Fields)...)
		}
		accounted = accounted || finding.EffectOf(report.Verdicts[i].Finding) == finding.CallsFail
	}
	return accounted
}

// clearNetworkFindings corrects our own findings on the network path to a server, once a real call has passed over that path. One
// call reaches only one replica, so it does not overrule a finding on a certificate, or a finding on only some replicas.
func (t Target) clearNetworkFindings(report *TargetVerdict, server target.Server) {
	var results []*EndpointVerdict
	for i := range report.Verdicts {
		if report.Verdicts[i].Server == server {
			results = append(results, &report.Verdicts[i])
		}
	}
	allFail := !slices.ContainsFunc(results, func(r *EndpointVerdict) bool { return !r.Fails() })
	for _, r := range results {
		switch {
		case r.Finding == nil:
		case r.Finding.Is(finding.ServiceHeadless, finding.ClientCertificateRequired), r.Finding.Cause == finding.ProxyErrorUnknown:
			r.Finding = nil
		case r.Finding.Is(finding.ServerUnreachable) && allFail:
			r.Finding = t.withConsequence(r.Fields, certificateNotSeen(r.Endpoint).At(At(r.Endpoint)))
		case r.Finding.Cause == finding.URLNamesService || r.Finding.Cause == finding.URLNamesMissingService:
			r.Finding = r.Finding.WithEffect(finding.OutOfReach).WithOnlyConsequence("A real call has passed, and the certificate was not seen")
		case r.Finding.Is(finding.ServerBlocked, finding.ServerRejectsAPIServer, finding.ServerIntercepted) && allFail:
			r.Finding = r.Finding.WithEffect(finding.CallsWillFail).
				WithOnlyConsequence("A real call has passed, either by another route than pods/proxy or over a connection that was already open")
		}
	}
	entries := target.Entries(t.withFields(func(f target.Field) bool { return f.Server == server && f.IsCalled() }).Fields)
	var remarks []*finding.Finding
	for _, f := range report.Remarks {
		settled := f.Is(finding.APIServerPathNotChecked, finding.APIServerUsesProxy, finding.ControlPlaneURL) && slices.Equal(f.Entries, entries)
		if !settled {
			remarks = append(remarks, f)
		} else if len(results) != 1 { // The path to the other replicas, or the certificate, is still unchecked.
			remarks = append(remarks, f.WithEffect(finding.Note).WithOnlyConsequence("A real call has passed"))
		}
	}
	report.Remarks = remarks
}
