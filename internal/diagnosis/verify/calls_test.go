package verify_test

import (
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cainjector/cainjector/internal/diagnosis/dryrun"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/test/pki"
)

var (
	entry   = &target.Webhook{Name: "a.example.com", Timeout: 3 * time.Second, SideEffects: admissionv1.SideEffectClassNone}
	request = &dryrun.ProbeRequest{Object: &unstructured.Unstructured{}}
	refused = probe.ParseError(`failed calling webhook "a.example.com": Post "https://a/": connection refused`)
)

func TestJudgeCall(t *testing.T) {
	type call = dryrun.Call
	now, checked := time.Now(), trusting(pki.NewCA("ca"))
	passed := func(rise *probe.Count) call {
		return call{Request: request, Passed: true, Certain: true, Increase: rise}
	}
	quoted := func(c call, e probe.CallError, ago time.Duration) call {
		c.Event.CallError, c.Event.Time = e, now.Add(-ago)
		return c
	}
	untrusted := probe.ParseError(`failed calling webhook "a.example.com": x509: certificate has expired`)
	denied := probe.ParseError(`admission webhook "a.example.com" denied the request`)

	for name, c := range map[string]struct {
		call      call
		failsOpen bool
		result    verify.CallResult
		cause     finding.Cause
	}{
		"a call that is counted":             {passed(&probe.Count{Total: 1, Answered: 1}), true, verify.CallPassed, ""},
		"no counts, and it fails closed":     {passed(nil), false, verify.CallPassed, ""},
		"no counts, and it fails open":       {passed(nil), true, verify.NotCalled, finding.CallNotCounted},
		"no counts, and it has conditions":   {call{Request: request, Passed: true}, false, verify.NotCalled, finding.CallNotCounted},
		"a webhook that is not in force":     {passed(&probe.Count{}), false, verify.NotCalled, finding.CallNotCounted},
		"a call that its client gave up on":  {call{Request: request, Increase: &probe.Count{Total: 1}}, false, verify.NotCalled, finding.RequestRejected},
		"a denial":                           {call{Request: request, Error: denied}, true, verify.CallPassed, ""},
		"a call that is skipped":             {passed(&probe.Count{Total: 1, FailedOpen: 1}), true, verify.CallFailed, "CallsFailing"},
		"a namesake that is skipped":         {passed(&probe.Count{Total: 2, Answered: 1, FailedOpen: 1}), false, verify.CallPassed, ""},
		"other calls that fail meanwhile":    {passed(&probe.Count{Total: 2, Answered: 1, FailedClosed: 1}), false, verify.CallFailed, "CallsFailing"},
		"a timeout from before a repair":     {passed(&probe.Count{Total: 2, Answered: 1, FailedClosed: 1, Seconds: 3, Timed: 2}), false, verify.CallPassed, ""},
		"another client's patch":             {passed(&probe.Count{Total: 2, Answered: 1, Unapplied: 1}), false, verify.CallFailed, "PatchFailed"},
		"a slow call":                        {passed(&probe.Count{Total: 2, Answered: 2, Seconds: 5, Timed: 2}), false, verify.CallPassed, "CloseToTimeout"},
		"a call that ends during the scrape": {passed(&probe.Count{Total: 1, Answered: 1, Seconds: 3, Timed: 2}), false, verify.CallPassed, ""},
		"undated counts":                     {call{Count: probe.Count{Total: 9, FailedClosed: 9}, Increase: &probe.Count{}}, false, verify.NotCalled, ""},
		"a recent Event":                     {quoted(call{}, refused, time.Second), false, verify.CallFailed, "CallsFailing"},
		"one, and a call that passes":        {quoted(passed(nil), refused, time.Second), false, verify.CallPassed, ""},
		"one from before a change":           {quoted(call{}, refused, 90*time.Second), false, verify.NotCalled, ""},
		"one on what we have seen passes":    {quoted(call{}, untrusted, time.Second), false, verify.NotCalled, ""},
	} {
		got := checked.JudgeCall(target.Field{Webhook: entry, FailsOpen: c.failsOpen}, c.call, now.Add(-time.Minute), now)
		if got.Result != c.result || (got.Finding == nil) != (c.cause == "") || got.Finding != nil && got.Finding.Cause != c.cause {
			t.Errorf("%s: got %s and %v", name, got.Result, got.Finding)
		}
	}
}

func TestOneCallSpeaksForOneReplica(t *testing.T) {
	ca := pki.NewCA("ca")
	replica := func(name string, issuer *pki.Pair, proxied probe.Outcome) probe.Endpoint {
		e := pod(name, issuer.Issue(host))
		e.Proxied.Outcome = proxied
		return e
	}
	sound, blocked, untrusted := replica("a", ca, probe.Answered), replica("b", ca, probe.Silent), replica("c", pki.NewCA("other"), probe.Answered)
	for name, c := range map[string]struct {
		endpoints []probe.Endpoint
		want      finding.Effect
	}{
		"one of two is untrusted":       {[]probe.Endpoint{sound, untrusted}, finding.CallsFail},
		"the only one is untrusted":     {[]probe.Endpoint{untrusted}, finding.CallsFail},
		"one of two is blocked":         {[]probe.Endpoint{sound, blocked}, finding.CallsFail},
		"only pods/proxy is blocked":    {[]probe.Endpoint{blocked}, finding.CallsWillFail},
		"the path to one is unchecked":  {[]probe.Endpoint{replica("a", ca, probe.Forbidden)}, finding.Suggestion},
		"the path to both is unchecked": {[]probe.Endpoint{replica("a", ca, probe.Forbidden), replica("b", ca, probe.Forbidden)}, finding.Note},
	} {
		s := trusting(ca)
		s.Fields[0].Webhook = entry
		calls := dryrun.Calls{entry.Name: {Request: request, Passed: true, Certain: true}}
		if got := s.WithCalls(assess(s, c.endpoints...), calls, time.Time{}, time.Now()).Findings(); finding.EffectOf(got...) != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
