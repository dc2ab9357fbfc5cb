package verify_test

import (
	"testing"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/test/pki"
)

func TestBothPathsDecideTheVerdict(t *testing.T) {
	ca := pki.NewCA("ca")
	type endpoint = probe.Endpoint
	seen := func(own, proxied probe.Outcome, change ...func(*endpoint)) endpoint {
		e := pod("a", nil)
		if own == probe.Answered {
			e = pod("a", ca.Issue(host))
		}
		e.Own.Outcome, e.Proxied = own, probe.Reply{Outcome: proxied, Detail: "the detail"}
		for _, apply := range change {
			apply(&e)
		}
		return e
	}
	asks, ignores := func(e *endpoint) { e.AsksForCertificate = true }, func(e *endpoint) { e.IgnoresGet = true }
	for name, c := range map[string]struct {
		endpoint endpoint
		want     finding.Cause
	}{
		"both answer":                {seen(probe.Answered, probe.Answered), ""},
		"no right":                   {seen(probe.Answered, probe.Forbidden), "APIServerPathNotChecked"},
		"the API server's own 404":   {seen(probe.Answered, probe.NotMade), "APIServerPathNotChecked"},
		"it ignores GET":             {seen(probe.Answered, probe.Silent, ignores), "APIServerPathNotChecked"},
		"a guard on the proxy":       {seen(probe.Answered, probe.Intercepted), "APIServerPathNotChecked"},
		"a guard on both":            {seen(probe.Intercepted, probe.Intercepted), "ServerNotChecked"},
		"the Pod's IP only":          {seen(probe.Refused, probe.Answered), finding.CertificateNotSeen},
		"a policy against us":        {seen(probe.Silent, probe.Answered), finding.CertificateNotSeen},
		"not forwarded":              {seen(probe.NotMade, probe.Answered), finding.CertificateNotSeen},
		"a sidecar ends TLS for it":  {seen(probe.NoTLS, probe.Answered), finding.CertificateNotSeen},
		"unreachable, with no right": {seen(probe.Refused, probe.Forbidden), "ServerUnreachable"},
		"a link-local address":       {seen(probe.LinkLocal, probe.NotTried), finding.LinkLocalAddress},
		"it only asks":               {seen(probe.Answered, probe.Answered, asks), ""},
		"it turns away":              {seen(probe.Answered, probe.Dropped, asks), "ClientCertificateRequired"},
	} {
		if got := assess(trusting(ca), c.endpoint).Findings(); firstCause(got) != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestADaemonThatMayNotUseTheProxyHasNotChecked(t *testing.T) {
	ca := pki.NewCA("ca")
	e := pod("a", ca.Issue(host))
	e.Proxied = probe.Reply{Outcome: probe.Forbidden, Detail: "the right is missing"}
	report := assess(trusting(ca), e)
	report.RequireProxy()
	if got := report.Verdicts[0].Finding; !got.Is(finding.ServerNotChecked) {
		t.Errorf("got %v", got)
	}
}

// A chain in which each certificate signs the next would take a signature check for every pair.
func TestALongChainIsNotFollowedToItsEnd(t *testing.T) {
	issuer := (*pki.Pair)(nil).IssueWith("same", pki.AsCA, pki.Between(-2*time.Hour, -time.Hour))
	chain := []*pki.Pair{issuer}
	for range 30 {
		issuer = issuer.IssueWith("same", pki.AsCA)
		chain = append(chain, issuer)
	}
	if got := verify.Judge(issuer.Issue(host).Sending(chain...).Chain(), roots(pki.NewCA("ca")), host, time.Now()).Fault; !got.Is(finding.ServerCertificateInvalid) {
		t.Errorf("it went as far as the expired end: %v", got)
	}
}
