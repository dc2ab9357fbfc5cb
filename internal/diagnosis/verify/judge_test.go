package verify_test

import (
	"crypto/rsa"
	"crypto/x509"
	"math/big"
	"strings"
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

func TestJudge(t *testing.T) {
	ca, namesake := pki.NewCA("ca"), pki.NewCA("ca")
	intermediate := ca.IssueWith("intermediate", pki.AsCA)
	lapsed := ca.IssueWith("intermediate", pki.AsCA, pki.Between(-2*time.Hour, -time.Hour))
	expiredCA := selfSigned.IssueWith("old", pki.AsCA, pki.Between(-2*time.Hour, -time.Hour))
	cannotSign := selfSigned.IssueWith("mute", pki.AsCA, func(c *x509.Certificate) { c.KeyUsage = x509.KeyUsageDigitalSignature })
	constrained := selfSigned.IssueWith("narrow", pki.AsCA, func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"example.com"} })
	server := selfSigned.IssueWith(host, func(c *x509.Certificate) { c.IsCA, c.BasicConstraintsValid = true, true })

	// An issuer's key that is too short, and one on a curve that Go does not know.
	weak := *ca.Certificate
	weak.PublicKey, weak.PublicKeyAlgorithm = &rsa.PublicKey{N: new(big.Int).Add(new(big.Int).Lsh(big.NewInt(1), 511), big.NewInt(1)), E: 65537}, x509.RSA
	unknownCurve, _ := bundle.ParseField([]byte(ca.Patched("\xce\x3d\x03\x01\x07", "\xce\x3d\x03\x01\x06")))

	for name, c := range map[string]struct {
		chain  probe.Chain
		roots  bundle.Set
		reason finding.Reason
		words  string
	}{
		"issued by the CA":           {chain: ca.Issue(host).Chain(), roots: roots(namesake, ca)},
		"through an intermediate":    {chain: intermediate.Issue(host).Sending(intermediate).Chain(), roots: roots(ca)},
		"self-signed, with CA:TRUE":  {chain: server.Chain(), roots: roots(server)},
		"a missing intermediate":     {intermediate.Issue(host).Chain(), roots(ca), finding.ServerUntrusted, "intermediates"},
		"a CA of the same name":      {namesake.Issue(host).Chain(), roots(ca), finding.ServerUntrusted, "unknown authority"},
		"a foreign CA, sent along":   {namesake.Issue(host).Sending(namesake).Chain(), roots(ca), finding.ServerUntrusted, "unknown authority"},
		"expired":                    {ca.IssueWith(host, pki.Between(-2*time.Hour, -time.Hour)).Chain(), roots(ca), finding.ServerCertificateExpired, "Renew it"},
		"not valid yet":              {ca.IssueWith(host, pki.Between(time.Hour, 2*time.Hour)).Chain(), roots(ca), finding.ServerCertificateNotYetValid, "clock"},
		"an expired intermediate":    {lapsed.Issue(host).Sending(lapsed).Chain(), roots(ca), finding.ServerCertificateExpired, "the CA CN=intermediate"},
		"an expired CA":              {expiredCA.Issue(host).Chain(), roots(expiredCA), finding.ServerCertificateExpired, "the CA CN=old"},
		"another name":               {ca.Issue(host + ".cluster.local").Chain(), roots(ca), finding.ServerNameMismatch, "it is for hook.shop.svc.cluster.local"},
		"only a common name":         {ca.IssueWith(host, func(c *x509.Certificate) { c.DNSNames = nil }).Chain(), roots(ca), finding.ServerNameMismatch, "common name does not count"},
		"for clients only":           {ca.IssueWith(host, func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} }).Chain(), roots(ca), finding.ServerCertificateWrongUsage, "server auth"},
		"signed with SHA-1":          {ca.IssueWith(host, func(c *x509.Certificate) { c.SignatureAlgorithm = x509.ECDSAWithSHA1 }).Chain(), roots(ca), finding.ServerCertificateWeakSignature, "SHA-256"},
		"a CA without keyCertSign":   {cannotSign.Issue(host).Chain(), roots(cannotSign), finding.ServerIssuerInvalid, "keyCertSign"},
		"a CA with a short key":      {probe.Chain{ca.Issue(host).Certificate, &weak}, roots(), finding.ServerIssuerInvalid, "whose key Go rejects"},
		"a CA on an unknown curve":   {ca.Issue(host).Chain(), unknownCurve, finding.ServerIssuerInvalid, "unsupported elliptic curve"},
		"outside the CA's namespace": {constrained.Issue(host).Chain(), roots(constrained), finding.ServerCertificateInvalid, "not permitted"},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := verify.Judge(c.chain, c.roots, host, time.Now())
			switch problem := verdict.Fault; {
			case c.reason == "" && (problem != nil || len(verdict.Paths) == 0):
				t.Errorf("it fails: %v", problem)
			case c.reason != "" && (problem == nil || problem.Reason != c.reason || !strings.Contains(problem.What+problem.Fix, c.words)):
				t.Errorf("got %+v, want %s with %q", problem, c.reason, c.words)
			case c.reason != "" && c.reason != finding.ServerUntrusted && strings.Contains(problem.Fix, "intermediates"):
				t.Errorf("it is told to add intermediates: %v", problem)
			}
		})
	}
}
