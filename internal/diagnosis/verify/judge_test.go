package verify_test

import (
	"crypto/x509"
	"testing"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/test/pki"
)

const host = "hook.shop.svc"

var selfSigned *pki.Pair // IssueWith on nil makes a certificate that signs itself.

func roots(pairs ...*pki.Pair) bundle.Set {
	set, _ := bundle.ParseField([]byte(pki.Bundle(pairs...)))
	return set
}

// The cases in test/cases show each fault. These chains could be mistaken for a different fault.
func TestJudge(t *testing.T) {
	ca, namesake := pki.NewCA("ca"), pki.NewCA("ca")
	intermediate := ca.IssueWith("intermediate", pki.AsCA)
	lapsed := ca.IssueWith("intermediate", pki.AsCA, pki.Between(-2*time.Hour, -time.Hour))
	server := selfSigned.IssueWith(host, func(c *x509.Certificate) { c.IsCA, c.BasicConstraintsValid = true, true })
	untrusted := finding.Cause(finding.ServerUntrusted)
	for name, c := range map[string]struct {
		chain probe.Chain
		roots bundle.Set
		want  finding.Cause
	}{
		"beside a CA of the same name": {ca.Issue(host).Chain(), roots(namesake, ca), ""},
		"self-signed, with CA:TRUE":    {server.Chain(), roots(server), ""},
		"a missing intermediate":       {intermediate.Issue(host).Chain(), roots(ca), untrusted},
		"a CA of the same name":        {namesake.Issue(host).Chain(), roots(ca), untrusted},
		"a foreign CA, sent along":     {namesake.Issue(host).Sending(namesake).Chain(), roots(ca), untrusted},
		"an expired intermediate":      {lapsed.Issue(host).Sending(lapsed).Chain(), roots(ca), finding.IssuerExpired},
	} {
		verdict := verify.Judge(c.chain, c.roots, host, time.Now())
		if got := firstCause([]*finding.Finding{verdict.Fault}); got != c.want || (got == "") != (len(verdict.Paths) > 0) {
			t.Errorf("%s: got %v and %d paths", name, verdict.Fault, len(verdict.Paths))
		}
	}
}
