package monitor

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/test/pki"
)

func TestHistoryReportsOnlyWhatLasts(t *testing.T) {
	on := func(pod int, why finding.Reason) verify.TargetVerdict {
		return verify.TargetVerdict{Verdicts: []verify.EndpointVerdict{{Endpoint: probe.Endpoint{Address: strconv.Itoa(pod)}, Finding: finding.New(why, "", "")}}}
	}
	stale := func(serving *pki.Pair) verify.TargetVerdict {
		return verify.TargetVerdict{
			Verdicts: []verify.EndpointVerdict{{Endpoint: probe.Endpoint{Chain: serving.Chain()}}},
			Remarks:  []*finding.Finding{finding.New(finding.ServerCertificateStale)},
		}
	}
	behind, starting := pki.SelfSigned("hook"), on(0, finding.NoEndpoints)
	starting.Verdicts[0].Starting = true
	isEvent := func(f *finding.Finding) bool { return finding.Lookup(f.Reason).Reach == finding.Event }

	// Each case gives the result of each minute's check, and the minute at which the warning begins, or -1 for no warning.
	for name, c := range map[string]struct {
		report func(minute int) verify.TargetVerdict
		want   int
	}{
		"a lasting fault":               {func(int) verify.TargetVerdict { return on(0, finding.ServerUntrusted) }, 1},
		"a finding in each passing Pod": {func(m int) verify.TargetVerdict { return on(m, finding.ServerUntrusted) }, -1},
		"a stale certificate":           {func(int) verify.TargetVerdict { return stale(behind) }, 10},
		"one that keeps catching up":    {func(int) verify.TargetVerdict { return stale(pki.SelfSigned("hook")) }, -1},
		"no Pod at all":                 {func(int) verify.TargetVerdict { return on(0, finding.NoEndpoints) }, 1},
		"Pods that never get ready":     {func(int) verify.TargetVerdict { return starting }, 5},
		"a server out of our reach":     {func(int) verify.TargetVerdict { return on(0, finding.ServerUnreachable) }, 15},
		"even as its Pods change":       {func(m int) verify.TargetVerdict { return on(m, finding.ServerUnreachable) }, 15},
	} {
		var h history
		got, start := -1, time.Now()
		for minute := 0; minute < 20 && got < 0; minute++ {
			if slices.ContainsFunc(h.Add(c.report(minute), time.Minute, start.Add(time.Duration(minute)*time.Minute)).Warnings, isEvent) {
				got = minute
			}
		}
		if got != c.want {
			t.Errorf("%s: the first warning is at minute %d, want %d", name, got, c.want)
		}
		if over := h.Add(verify.TargetVerdict{Verdicts: []verify.EndpointVerdict{{}}}, time.Minute, start.Add(time.Hour)); len(over.Warnings) > 0 {
			t.Errorf("%s: %+v outlasts its cause", name, over)
		}
	}
}

func TestAServerThatStaysOutOfReachIsUnverifiedAndKeepsItsCause(t *testing.T) {
	var h history
	report, start := verify.TargetVerdict{Verdicts: []verify.EndpointVerdict{{Finding: finding.New(finding.ServerUnreachable, "", "")}}}, time.Now()
	h.Add(report, time.Minute, start)
	warnings := h.Add(report, time.Minute, start.Add(unverifiedAfter)).Warnings
	if !slices.ContainsFunc(warnings, func(f *finding.Finding) bool {
		return f.Is(finding.UnverifiedServer) && f.Cause == finding.Cause(finding.ServerUnreachable)
	}) {
		t.Errorf("got %v", warnings)
	}
}

func TestUnusedTakesTwoChecksInARow(t *testing.T) {
	var h history
	unused := verify.TargetVerdict{Unused: bundle.Parse([]byte(pki.NewCA("old").PEM())).Certificates}
	for i, c := range []struct {
		report verify.TargetVerdict
		want   int
	}{{unused, 0}, {verify.TargetVerdict{}, 0}, {unused, 0}, {unused, 1}} {
		if got := h.Add(c.report, 0, time.Now()).Unused; len(got) != c.want {
			t.Errorf("check %d: %d are unused", i, len(got))
		}
	}
}
