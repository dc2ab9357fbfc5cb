package verify_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/pki"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/verify"
)

func TestBothPathsDecideTheVerdict(t *testing.T) {
	ca := pki.NewCA("ca")
	type endpoint = verify.Endpoint
	seen := func(own, proxied verify.Outcome, change ...func(*endpoint)) endpoint {
		e := pod("a", nil)
		if own == verify.Answered {
			e = pod("a", ca.Issue(host))
		}
		if own == verify.NotMade {
			e.Finding = finding.New(finding.ServerNotChecked, "cannot be reached by port-forwarding")
		}
		e.Own, e.Proxied = own, verify.Reply{Outcome: proxied, Detail: "the detail"}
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
		"both answer":                {seen(verify.Answered, verify.Answered), "", ""},
		"no right":                   {seen(verify.Answered, verify.Forbidden), "", ""},
		"the API server's own 404":   {seen(verify.Answered, verify.NotMade), "", "was not checked by the API server's path"},
		"loopback only":              {seen(verify.Answered, verify.Refused), finding.ServerRejectsAPIServer, "127.0.0.1"},
		"a firewall":                 {seen(verify.Answered, verify.Silent), finding.ServerBlocked, "port 8443"},
		"it ignores GET":             {seen(verify.Answered, verify.Silent, ignores), "", "does not answer GET /"},
		"another port":               {seen(verify.Refused, verify.Refused), finding.ServerNotListening, "the detail"},
		"nobody gets through":        {seen(verify.Silent, verify.Silent), finding.ServerBlocked, "neither us nor"},
		"the Pod's IP only":          {seen(verify.Refused, verify.Answered), finding.ServerNotChecked, "--dial=direct"},
		"a policy against us":        {seen(verify.Silent, verify.Answered), finding.ServerNotChecked, "is reachable"},
		"not forwarded":              {seen(verify.NotMade, verify.Answered), finding.ServerNotChecked, "is reachable"},
		"not forwarded, and silent":  {seen(verify.NotMade, verify.Silent), finding.ServerNotChecked, "port-forwarding"},
		"unreachable, with no right": {seen(verify.Refused, verify.Forbidden), finding.ServerUnreachable, "If the API server cannot"},
		"it only asks":               {seen(verify.Answered, verify.Answered, asks), "", ""},
		"it turns away":              {seen(verify.Answered, verify.Dropped, asks), finding.ClientCertificateRequired, "which we cannot see"},
	} {
		result := assess(subject(ca), c.endpoint).Results[0]
		said := fmt.Sprint(result.Finding, result.Remarks)
		if cmp.Or(result.Finding, &finding.Finding{}).Reason != c.want || !strings.Contains(said, c.words) {
			t.Errorf("%s: got %s", name, said)
		}
	}
}

func TestADaemonThatMayNotUseTheProxyHasNotChecked(t *testing.T) {
	ca := pki.NewCA("ca")
	e := pod("a", ca.Issue(host))
	e.Proxied = verify.Reply{Outcome: verify.Forbidden, Detail: "the right is missing"}
	report := assess(subject(ca), e)
	report.RequireProxy()
	expectWords(t, report.Results[0].Finding, "the right is missing")
}

func TestAReplyThatOurObjectMayHaveCausedIsOnlyAWarning(t *testing.T) {
	ca := pki.NewCA("ca")
	s := subject(ca)
	s.Fields[0].Webhook = &target.Webhook{Name: "a", Path: "/", SideEffects: admissionv1.SideEffectClassNone}
	for want, reply := range map[string]verify.Reply{
		"400 to a review at /: bad": {Outcome: verify.Answered, Status: 400, Body: []byte("bad")},
		"answers 500":               {Outcome: verify.Answered, Status: 500},
		"dropped the connection":    {Outcome: verify.Dropped, Detail: "EOF"},
	} {
		e := pod("a", ca.Issue(host))
		e.Reviews = map[*target.Webhook]verify.Review{s.Fields[0].Webhook: {Reply: reply}}
		if result := assess(s, e).Results[0]; result.Finding != nil || finding.EffectOf(result.Remarks...) != finding.Warning || !strings.Contains(fmt.Sprint(result.Remarks), want) {
			t.Errorf("%s: got %v and %v", want, result.Finding, result.Remarks)
		}
	}

	s.Fields[0].Webhook.SideEffects = admissionv1.SideEffectClassUnknown
	e := pod("a", ca.Issue(host))
	e.Reviews = map[*target.Webhook]verify.Review{}
	expectWords(t, assess(s, e).Results[0].Remarks[0], "rules out a dry run")
}

func TestACertificateWithNoSubjectIsShownByItsNames(t *testing.T) {
	ca := pki.NewCA("ca")
	expectWords(t, assess(subject(ca), pod("a", ca.IssueWith("", pki.AsSPIFFE))).Results[0].Finding, "certificate (spiffe://", "it is for spiffe://")
}

// A chain in which each certificate signs the next would take a signature check for every pair.
func TestALongChainIsNotFollowedToItsEnd(t *testing.T) {
	issuer := (*pki.Pair)(nil).IssueWith("same", pki.AsCA, pki.Between(-2*time.Hour, -time.Hour))
	chain := []*pki.Pair{issuer}
	for range 30 {
		issuer = issuer.IssueWith("same", pki.AsCA)
		chain = append(chain, issuer)
	}
	if got := verify.Judge(issuer.Issue(host).Sending(chain...).Chain(), roots(pki.NewCA("ca")), host, time.Now()).Finding; !strings.Contains(got.Cause, "limit reached") {
		t.Errorf("it went as far as the expired end: %v", got)
	}
}
