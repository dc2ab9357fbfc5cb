package verify_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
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
		want     finding.Reason
		words    string
	}{
		"both answer":                {seen(probe.Answered, probe.Answered), "", ""},
		"no right":                   {seen(probe.Answered, probe.Forbidden), "", "a firewall that only the API server meets would go unseen"},
		"the API server's own 404":   {seen(probe.Answered, probe.NotMade), "", "was not checked by the API server's path"},
		"loopback only":              {seen(probe.Answered, probe.Refused), finding.ServerRejectsAPIServer, "127.0.0.1"},
		"a firewall":                 {seen(probe.Answered, probe.Silent), finding.ServerBlocked, "port 8443"},
		"it ignores GET":             {seen(probe.Answered, probe.Silent, ignores), "", "does not answer GET /"},
		"another port":               {seen(probe.Refused, probe.Refused), finding.ServerNotListening, "the detail"},
		"nobody gets through":        {seen(probe.Silent, probe.Silent), finding.ServerBlocked, "neither us nor"},
		"the Pod's IP only":          {seen(probe.Refused, probe.Answered), finding.ServerNotChecked, "--dial=direct"},
		"a policy against us":        {seen(probe.Silent, probe.Answered), finding.ServerNotChecked, "is reachable"},
		"not forwarded":              {seen(probe.NotMade, probe.Answered), finding.ServerNotChecked, "is reachable"},
		"not forwarded, and silent":  {seen(probe.NotMade, probe.Silent), finding.ServerBlocked, "port-forwarding"},
		"unreachable, with no right": {seen(probe.Refused, probe.Forbidden), finding.ServerUnreachable, "If the API server cannot"},
		"an error that is not known": {seen(probe.Answered, probe.Unrecognized), finding.ServerNotChecked, "the detail"},
		"the API server's loopback":  {seen(probe.RemoteLoopback, probe.NotTried), "", "cannot be checked from here"},
		"a link-local address":       {seen(probe.LinkLocal, probe.NotTried), finding.ServerNotChecked, "never dialled"},
		"it needs SNI":               {seen(probe.Answered, probe.Dropped, func(e *endpoint) { e.NeedsSNI = true }), "", ""},
		"an HTTPS_PROXY":             {seen(probe.Answered, probe.ProxyFailed), "", "NO_PROXY"},
		"a guard on the proxy":       {seen(probe.Answered, probe.Intercepted, func(e *endpoint) { e.Proxied.Detail = `failed calling webhook "g.example.com"` }), "", "The webhook g.example.com guards pods/proxy"},
		"a guard on both":            {seen(probe.Intercepted, probe.Intercepted), finding.ServerNotChecked, "guards pods/portforward"},
		"a sidecar ends TLS for it":  {seen(probe.NoTLS, probe.Answered), finding.ServerNotChecked, "is reachable"},
		"it only asks":               {seen(probe.Answered, probe.Answered, asks), "", ""},
		"it turns away":              {seen(probe.Answered, probe.Dropped, asks), finding.ClientCertificateRequired, "which we cannot see"},
	} {
		report := assess(trusting(ca), c.endpoint)
		result := append(report.Results, verify.Result{})[0]
		said := fmt.Sprint(result.Finding, result.Remarks, report.Remarks)
		if cmp.Or(result.Finding, &finding.Finding{}).Reason != c.want || !strings.Contains(said, c.words) {
			t.Errorf("%s: got %s", name, said)
		}
	}
}

func TestADaemonThatMayNotUseTheProxyHasNotChecked(t *testing.T) {
	ca := pki.NewCA("ca")
	e := pod("a", ca.Issue(host))
	e.Proxied = probe.Reply{Outcome: probe.Forbidden, Detail: "the right is missing"}
	report := assess(trusting(ca), e)
	report.RequireProxy()
	expectWords(t, report.Results[0].Finding, "the right is missing")
}

func TestAReplyThatOurObjectMayHaveCausedIsNoFailure(t *testing.T) {
	ca := pki.NewCA("ca")
	s := trusting(ca)
	s.Fields[0].Webhook = &target.Webhook{Name: "a", Path: "/", SideEffects: admissionv1.SideEffectClassNone}
	for want, reply := range map[string]probe.Reply{
		"The error is: bad":      {Outcome: probe.Answered, Status: 400, Body: []byte("bad")},
		"answers 500":            {Outcome: probe.Answered, Status: 500},
		"dropped the connection": {Outcome: probe.Dropped, Detail: "EOF"},
	} {
		e := pod("a", ca.Issue(host))
		e.Reviews = map[*target.Webhook]probe.Review{s.Fields[0].Webhook: {Reply: reply}}
		if result := assess(s, e).Results[0]; result.Finding != nil || finding.EffectOf(result.Remarks...) != finding.Unknown || !strings.Contains(fmt.Sprint(result.Remarks), want) {
			t.Errorf("%s: got %v and %v", want, result.Finding, result.Remarks)
		}
	}

	s.Fields[0].Webhook.SideEffects = admissionv1.SideEffectClassUnknown
	e := pod("a", ca.Issue(host))
	e.Reviews = map[*target.Webhook]probe.Review{}
	expectWords(t, assess(s, e).Results[0].Finding, "rules out a dry run")
}

func TestACertificateWithNoSubjectIsShownByItsNames(t *testing.T) {
	ca := pki.NewCA("ca")
	expectWords(t, assess(trusting(ca), pod("a", ca.IssueWith("", pki.AsSPIFFE))).Results[0].Finding, "certificate is spiffe://", "it is for spiffe://")
}

// A chain in which each certificate signs the next would take a signature check for every pair.
func TestALongChainIsNotFollowedToItsEnd(t *testing.T) {
	issuer := (*pki.Pair)(nil).IssueWith("same", pki.AsCA, pki.Between(-2*time.Hour, -time.Hour))
	chain := []*pki.Pair{issuer}
	for range 30 {
		issuer = issuer.IssueWith("same", pki.AsCA)
		chain = append(chain, issuer)
	}
	if got := verify.Judge(issuer.Issue(host).Sending(chain...).Chain(), roots(pki.NewCA("ca")), host, time.Now()).Fault; !strings.Contains(got.What, "limit reached") {
		t.Errorf("it went as far as the expired end: %v", got)
	}
}
