package verify_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

func TestJudgeCalls(t *testing.T) {
	type count = probe.Count
	now := time.Now()
	steady := func(total, failed int64) verify.Calls {
		return verify.Calls{Before: count{Total: total, Failed: failed}, After: count{Total: total, Failed: failed}}
	}
	quoted := func(ago time.Duration) probe.FailedCall { return probe.FailedCall{Time: now.Add(-ago), Error: "EOF"} }
	taking := func(within int64) verify.Calls {
		return verify.Calls{After: count{Total: 100, Within: map[float64]int64{1: 0, 2.5: within, math.Inf(1): 100}}}
	}
	rising := verify.Calls{Before: count{Total: 900, Failed: 1}, After: count{Total: 902, Failed: 2}}
	shared := rising
	shared.Shared = true
	field := target.Field{Webhook: &target.Webhook{Name: "a.example.com", Timeout: 3 * time.Second}}
	checked := verify.Target{Target: target.Target{Kind: target.BuiltinKinds()[1], Content: target.Content{Fields: []target.Field{field}}}}

	for name, c := range map[string]struct {
		calls verify.Calls
		want  finding.Reason
	}{
		"no call":                         {},
		"a few old failures":              {calls: steady(900, 9)},
		"4 of 5":                          {steady(5, 4), finding.ManyCallsFailed},
		"every one":                       {steady(1, 1), finding.AllCallsFailed},
		"a count that rises":              {rising, finding.CallsFailing},
		"one that may be a namesake's":    {shared, finding.ManyCallsFailed},
		"a recent Event":                  {verify.Calls{Failed: quoted(time.Minute)}, finding.CallsFailing},
		"an old one":                      {calls: verify.Calls{Failed: quoted(time.Hour)}},
		"one from before a repair":        {calls: verify.Calls{Failed: quoted(time.Minute), Changed: now}},
		"one on what we have seen passes": {calls: verify.Calls{Failed: probe.FailedCall{Time: now, Checkable: true}}},
		"slow calls":                      {taking(50), finding.CloseToTimeout},
		"a few slow ones":                 {calls: taking(99)},
	} {
		if got := checked.JudgeCalls(field, c.calls, now); (got == nil) != (c.want == "") || got != nil && got.Reason != c.want {
			t.Errorf("%s: got %v, want %q", name, got, c.want)
		}
	}
}

func TestCallsThatAreCutOffBetweenTwoBoundsGetALongerTimeout(t *testing.T) {
	field := target.Field{Webhook: &target.Webhook{Name: "a.example.com", Timeout: 2 * time.Second}}
	calls := verify.Calls{After: probe.Count{Total: 5, Failed: 4, Within: map[float64]int64{1: 1, 2.5: 5, math.Inf(1): 5}}}
	got := verify.Target{Target: target.Target{Kind: target.BuiltinKinds()[1]}}.JudgeCalls(field, calls, time.Now())
	if !strings.Contains(got.String(), `"timeoutSeconds":4`) {
		t.Errorf("got %v", got)
	}
}
