package verify_test

import (
	"cmp"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/test/pki"
)

var server = target.Server{Service: types.NamespacedName{Namespace: "shop", Name: "hook"}, Port: 443}

func trusting(current *pki.Pair, trusted ...*pki.Pair) verify.Target {
	t := verify.Target{Current: roots(current), Secret: "Secret shop/tls"}
	t.Kind, t.Fields = target.BuiltinKinds()[0], []target.Field{{Server: server, Certificates: roots(append(trusted, current)...)}}
	return t
}

// pod returns a ready endpoint. With a nil certificate, the endpoint does not answer.
func pod(name string, serving *pki.Pair) probe.Endpoint {
	e := probe.Endpoint{Address: name + ":8443", Pod: types.NamespacedName{Namespace: "shop", Name: name}, Ready: true}
	if serving == nil {
		e.Own.Outcome = probe.Silent
	} else {
		e.Chain = serving.Chain()
	}
	return e
}

func unready(e probe.Endpoint) probe.Endpoint {
	e.Ready = false
	return e
}

func assess(s verify.Target, endpoints ...probe.Endpoint) verify.TargetVerdict {
	return verify.Assess(s, probe.Observations{server: {Endpoints: endpoints}}, time.Now())
}

// firstCause returns "" if there is no finding.
func firstCause(findings []*finding.Finding) finding.Cause {
	return cmp.Or(append(findings, &finding.Finding{})...).Cause
}

func TestEveryFieldOfAServerIsJudged(t *testing.T) {
	ca := pki.NewCA("ca")
	s := trusting(ca)
	s.Fields = append(s.Fields, target.Field{Server: server, Certificates: roots(pki.NewCA("other"))})
	if got := assess(s, pod("a", ca.Issue(host))).Verdicts[0].Finding; !got.Is(finding.ServerUntrusted) {
		t.Errorf("got %v", got)
	}
}

func TestForecast(t *testing.T) {
	old, ca := pki.NewCA("old"), pki.NewCA("new")
	brief := ca.IssueWith("intermediate", pki.AsCA, pki.Between(-time.Hour, 3*time.Hour))
	leaf, stale, removal := ca.Issue(host), old.Issue(host), time.Now().Add(time.Hour)
	retaining := trusting(ca, old)
	retaining.Removals = map[bundle.Fingerprint]time.Time{bundle.Fingerprint(old.Fingerprint()): removal}

	for name, c := range map[string]struct {
		serving *pki.Pair
		want    verify.Forecast
	}{
		"the certificate expires":  {leaf, verify.Forecast{FailsAt: leaf.NotAfter, RenewalDue: leaf.NotAfter.Add(-leaf.NotAfter.Sub(leaf.NotBefore) / 4)}},
		"an intermediate expires":  {brief.Issue(host).Sending(brief), verify.Forecast{FailsAt: brief.NotAfter, RenewalDue: brief.NotAfter.Add(-brief.NotAfter.Sub(brief.NotBefore) / 4)}},
		"retention removes the CA": {stale, verify.Forecast{FailsAt: removal}},
	} {
		if got := assess(retaining, pod("a", c.serving), pod("b", ca.IssueWith(host, pki.Between(0, 5000*time.Hour)))).Forecast; !got.FailsAt.Equal(c.want.FailsAt) || !got.RenewalDue.Equal(c.want.RenewalDue) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}

	retaining.Planned = trusting(ca).Fields
	if got := assess(retaining, pod("a", stale)).Forecast.FailsAt; got.After(time.Now()) {
		t.Errorf("a write that is due removes the CA, and the forecast is %s", got)
	}
}

func TestUnused(t *testing.T) {
	first, second, ca := pki.NewCA("first"), pki.NewCA("second"), pki.NewCA("current")
	s := trusting(ca, first, second)
	s.UntilUnused = true
	moved := pod("a", ca.Issue(host))
	for name, c := range map[string]struct {
		endpoints []probe.Endpoint
		unused    bundle.Set
		kept      finding.Cause
	}{
		"all have moved on":        {[]probe.Endpoint{moved}, roots(first, second), ""},
		"one needs an old CA":      {[]probe.Endpoint{moved, pod("b", second.Issue(host))}, roots(first), finding.Cause(finding.RetiredCAInUse)},
		"even if it is not ready":  {[]probe.Endpoint{moved, unready(pod("b", first.Issue(host)))}, nil, finding.Cause(finding.RetiredCAInUse)},
		"one does not answer":      {[]probe.Endpoint{moved, unready(pod("b", nil))}, nil, finding.EndpointNotSeen},
		"one shows a broken chain": {[]probe.Endpoint{moved, pod("b", pki.SelfSigned(host))}, nil, finding.Cause(finding.RetiredCAInUse)},
		"there is none":            {nil, nil, finding.NoEndpointToCheck},
	} {
		report := assess(s, c.endpoints...)
		if !report.Unused.Equal(c.unused) || firstCause(report.Remarks) != c.kept {
			t.Errorf("%s: %s are unused, and the notes are %v", name, report.Unused.Describe(), report.Remarks)
		}
	}
}
