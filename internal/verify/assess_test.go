package verify_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/pki"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/pkg/bundle"
)

var server = target.Server{Service: types.NamespacedName{Namespace: "shop", Name: "hook"}, Port: 443}

func subject(current *pki.Pair, trusted ...*pki.Pair) verify.Subject {
	return verify.Subject{
		Kind:    target.BuiltinKinds()[0],
		Fields:  []target.Field{{Server: server, Certificates: roots(append(trusted, current)...)}},
		Current: roots(current),
		Secret:  "Secret shop/tls",
	}
}

// pod returns a ready endpoint. With a nil certificate it does not answer.
func pod(name string, serving *pki.Pair) verify.Endpoint {
	e := verify.Endpoint{Address: name + ":8443", Pod: types.NamespacedName{Namespace: "shop", Name: name}, Ready: true}
	if serving == nil {
		e.Finding = finding.New(finding.ServerUnreachable, "does not answer")
	} else {
		e.Chain = serving.Chain()
	}
	return e
}

func unready(e verify.Endpoint) verify.Endpoint {
	e.Ready = false
	return e
}

func assess(s verify.Subject, endpoints ...verify.Endpoint) verify.Report {
	return verify.Assess(s, verify.Observations{server: {Endpoints: endpoints}}, time.Now())
}

func expectWords(t *testing.T, problem *finding.Finding, words ...string) {
	t.Helper()
	for _, word := range words {
		if problem == nil || !strings.Contains(problem.Error(), word) {
			t.Errorf("%v lacks %q", problem, word)
		}
	}
}

func TestAFindingNamesThePodTheFixAndTheStake(t *testing.T) {
	old, ca := pki.NewCA("old"), pki.NewCA("new")
	good := ca.Issue(host)
	s := subject(ca)
	s.Serving, s.Fields[0].FailsOpen = roots(good), true

	results := assess(s, pod("a", good), pod("b", old.Issue(host)), unready(pod("c", nil))).Results
	if len(results) != 2 || results[0].Finding != nil || results[0].Stale != nil {
		t.Fatalf("got %+v", results)
	}
	expectWords(t, results[1].Finding, "Pod shop/b at b:8443", "issued by CN=old", "Secret shop/tls holds a good one", "kubectl delete pod -n shop b", "calls to a pass", "skipped in silence")
}

func TestEveryFieldOfAServerIsJudged(t *testing.T) {
	ca := pki.NewCA("ca")
	s := subject(ca)
	s.Fields = append(s.Fields, target.Field{Server: server, Certificates: roots(pki.NewCA("other"))})
	expectWords(t, assess(s, pod("a", ca.Issue(host))).Results[0].Finding, "unknown authority", "requests are refused")
}

func TestForecast(t *testing.T) {
	old, ca := pki.NewCA("old"), pki.NewCA("new")
	brief := ca.IssueWith("intermediate", pki.AsCA, pki.Between(-time.Hour, 3*time.Hour))
	leaf, stale, removal := ca.Issue(host), old.Issue(host), time.Now().Add(time.Hour)
	retaining := subject(ca, old)
	retaining.Removals = map[bundle.Fingerprint]time.Time{bundle.Fingerprint(old.Fingerprint()): removal}

	for name, c := range map[string]struct {
		serving *pki.Pair
		want    verify.Forecast
	}{
		"the certificate expires":  {leaf, verify.Forecast{FailsAt: leaf.NotAfter, RenewalDue: leaf.NotAfter.Add(-leaf.NotAfter.Sub(leaf.NotBefore) / 4)}},
		"an intermediate expires":  {brief.Issue(host).Sending(brief), verify.Forecast{FailsAt: brief.NotAfter, RenewalDue: brief.NotAfter.Add(-brief.NotAfter.Sub(brief.NotBefore) / 4)}},
		"retention removes the CA": {stale, verify.Forecast{FailsAt: removal}},
	} {
		if got := assess(retaining, pod("a", c.serving), pod("b", ca.IssueWith(host, pki.Between(0, 5000*time.Hour)))).Forecast; got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}

	retaining.Serving = roots(leaf)
	expectWords(t, assess(retaining, pod("a", stale)).Results[0].Stale, "not the one in Secret shop/tls", verify.FormatTime(removal))
	retaining.Planned = subject(ca).Fields
	if got := assess(retaining, pod("a", stale)).Forecast.FailsAt; got.After(time.Now()) {
		t.Errorf("a write that is due removes the CA, and the forecast is %s", got)
	}
}

func TestUnused(t *testing.T) {
	first, second, ca := pki.NewCA("first"), pki.NewCA("second"), pki.NewCA("current")
	s := subject(ca, first, second)
	s.UntilUnused = true
	moved := pod("a", ca.Issue(host))
	for name, c := range map[string]struct {
		endpoints []verify.Endpoint
		unused    bundle.Set
		note      string
	}{
		"all have moved on":        {[]verify.Endpoint{moved}, roots(first, second), ""},
		"one needs an old CA":      {[]verify.Endpoint{moved, pod("b", second.Issue(host))}, roots(first), "Pod shop/b"},
		"even if it is not ready":  {[]verify.Endpoint{moved, unready(pod("b", first.Issue(host)))}, nil, "CN=first"},
		"one does not answer":      {[]verify.Endpoint{moved, unready(pod("b", nil))}, nil, "does not answer"},
		"one shows a broken chain": {[]verify.Endpoint{moved, pod("b", pki.SelfSigned(host))}, nil, "Pod shop/b"},
		"there is none":            {nil, nil, "no endpoint"},
	} {
		report := assess(s, c.endpoints...)
		if !report.Unused.Equal(c.unused) || !strings.Contains(fmt.Sprint(report.Remarks), c.note) {
			t.Errorf("%s: %s are unused, and the notes are %v", name, report.Unused.Describe(), report.Remarks)
		}
	}
}

func isEvent(f *finding.Finding) bool { return finding.Lookup(f.Reason).Reach == finding.Event }

func TestHistoryReportsOnlyWhatLasts(t *testing.T) {
	old, ca := pki.NewCA("old"), pki.NewCA("new")
	good, behind, bad := ca.Issue(host), old.Issue(host), pki.SelfSigned(host)
	s := subject(ca, old)
	s.Serving = roots(good)
	noEndpoints := func(endpoints ...verify.Endpoint) verify.Report {
		return verify.Assess(s, verify.Observations{server: {Finding: finding.New(finding.NoEndpoints, "none"), Endpoints: endpoints}}, time.Now())
	}

	// Each case gives the report of each minute, and the minute from which there is a warning, or -1.
	for name, c := range map[string]struct {
		report func(minute int) verify.Report
		want   int
	}{
		"a lasting fault":               {func(int) verify.Report { return assess(s, pod("a", bad)) }, 1},
		"a finding in each passing Pod": {func(m int) verify.Report { return assess(s, pod(strconv.Itoa(m), bad)) }, -1},
		"a stale certificate":           {func(int) verify.Report { return assess(s, pod("a", behind)) }, 10},
		"one that keeps catching up":    {func(int) verify.Report { return assess(s, pod("a", ca.Issue(host))) }, -1},
		"no Pod at all":                 {func(int) verify.Report { return noEndpoints() }, 1},
		"Pods that never get ready":     {func(int) verify.Report { return noEndpoints(unready(pod("a", nil))) }, 5},
		"a server out of our reach":     {func(int) verify.Report { return assess(s, pod("a", nil)) }, 15},
		"even as its Pods change":       {func(m int) verify.Report { return assess(s, pod(strconv.Itoa(m), nil)) }, 15},
	} {
		var history verify.History
		got, start := -1, time.Now()
		for minute := 0; minute < 20 && got < 0; minute++ {
			if slices.ContainsFunc(history.Add(c.report(minute), time.Minute, start.Add(time.Duration(minute)*time.Minute)).Warnings, isEvent) {
				got = minute
			}
		}
		if got != c.want {
			t.Errorf("%s: the first warning is at minute %d, want %d", name, got, c.want)
		}
		if over := history.Add(assess(s, pod("a", good)), time.Minute, start.Add(time.Hour)); len(over.Warnings) > 0 {
			t.Errorf("%s: %+v outlasts its cause", name, over)
		}
	}
}

func TestUnusedTakesTwoChecksInARow(t *testing.T) {
	var history verify.History
	unused := verify.Report{Unused: roots(pki.NewCA("old"))}
	for i, c := range []struct {
		report verify.Report
		want   int
	}{{unused, 0}, {verify.Report{}, 0}, {unused, 0}, {unused, 1}} {
		if got := history.Add(c.report, 0, time.Now()).Unused; len(got) != c.want {
			t.Errorf("check %d: %d are unused", i, len(got))
		}
	}
}
