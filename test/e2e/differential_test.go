package e2e

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/pkg/injector"
	"github.com/cainjector/cainjector/pkg/sources"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

// TestVerdictsMatchTheAPIServer compares the verdict on unusual chains with a real admission call. test/cases has the usual
// chains.
func TestVerdictsMatchTheAPIServer(t *testing.T) {
	s := newSlowSuite(t)
	const host = "127.0.0.1"
	var none *pki.Pair // As an issuer, it makes a certificate sign itself.
	type cert = x509.Certificate
	past := pki.Between(-2*time.Hour, -time.Hour)
	usage := func(usages ...x509.ExtKeyUsage) pki.Option { return func(c *cert) { c.ExtKeyUsage = usages } }

	ca, namesake := pki.NewCA("ca"), pki.NewCA("ca")
	middle, lapsed, forClients := ca.IssueWith("middle", pki.AsCA), ca.IssueWith("middle", pki.AsCA, past), ca.IssueWith("middle", pki.AsCA, usage(x509.ExtKeyUsageClientAuth))
	expiredCA := none.IssueWith("old", pki.AsCA, past)
	flat := none.IssueWith("flat", pki.AsCA, func(c *cert) { c.MaxPathLenZero = true })
	tooDeep := flat.IssueWith("middle", pki.AsCA)
	narrow := none.IssueWith("narrow", pki.AsCA, func(c *cert) {
		c.ExcludedIPRanges = []*net.IPNet{{IP: net.IP{127, 0, 0, 0}, Mask: net.CIDRMask(8, 32)}}
	})
	good, alone, aloneAsCA := ca.Issue(host), pki.SelfSigned(host), none.IssueWith(host, func(c *cert) { c.IsCA, c.BasicConstraintsValid = true, true })

	for name, c := range map[string]struct {
		serving   *pki.Pair
		bundle    string
		want      sources.Reason
		configure func(*tls.Config)
	}{
		"no usage":                    {serving: ca.IssueWith(host, usage()), bundle: ca.PEM()},
		"any usage":                   {serving: ca.IssueWith(host, usage(x509.ExtKeyUsageAny)), bundle: ca.PEM()},
		"self-signed":                 {serving: alone, bundle: alone.PEM()},
		"self-signed as a CA":         {serving: aloneAsCA, bundle: aloneAsCA.PEM()},
		"pinned":                      {serving: good, bundle: good.PEM()},
		"an intermediate trusted":     {serving: middle.Issue(host), bundle: middle.PEM()},
		"needless expired extras":     {serving: middle.Issue(host).Sending(lapsed, expiredCA, middle), bundle: expiredCA.PEM() + ca.PEM()},
		"a bundle with rubbish":       {serving: good, bundle: "junk\n" + pki.NegativeSerial("x") + namesake.PEM() + ca.PEM()},
		"a client certificate wanted": {serving: good, bundle: ca.PEM(), configure: func(c *tls.Config) { c.ClientAuth = tls.RequestClientCert }},
		"TLS 1.2":                     {serving: good, bundle: ca.PEM(), configure: func(c *tls.Config) { c.MaxVersion = tls.VersionTLS12 }},

		"another's key":               {good, ca.PEM(), finding.ServerHandshakeFailed, func(c *tls.Config) { c.Certificates[0].PrivateKey = alone.TLS().PrivateKey }},
		"an empty bundle":             {serving: good, want: finding.ServerUntrusted},
		"a placeholder":               {serving: good, bundle: "\n", want: finding.ServerUntrusted},
		"an indented bundle":          {serving: good, bundle: " " + strings.ReplaceAll(ca.PEM(), "\n", "\n "), want: finding.ServerUntrusted},
		"a namesake CA":               {serving: good, bundle: namesake.PEM(), want: finding.ServerUntrusted},
		"an intermediate missing":     {serving: middle.Issue(host), bundle: ca.PEM(), want: finding.ServerUntrusted},
		"an expired intermediate":     {serving: lapsed.Issue(host).Sending(lapsed), bundle: ca.PEM(), want: finding.ServerCertificateExpired},
		"the address as a DNS name":   {serving: ca.IssueWith(host, func(c *cert) { c.IPAddresses, c.DNSNames = nil, []string{host} }), bundle: ca.PEM(), want: finding.ServerNameMismatch},
		"an intermediate for clients": {serving: forClients.Issue(host).Sending(forClients), bundle: ca.PEM(), want: finding.ServerCertificateWrongUsage},
		"issued by a server":          {serving: alone.IssueWith("other", func(c *cert) { c.IPAddresses = alone.IPAddresses }), bundle: alone.PEM(), want: finding.ServerIssuerInvalid},
		"a path that is too long":     {serving: tooDeep.Issue(host).Sending(tooDeep), bundle: flat.PEM(), want: finding.ServerCertificateInvalid},
		"an excluded address":         {serving: narrow.Issue(host), bundle: narrow.PEM(), want: finding.ServerCertificateInvalid},
		"an unknown critical extension": {serving: ca.IssueWith(host, func(c *cert) {
			c.ExtraExtensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{1, 2, 3}, Critical: true, Value: asn1.NullBytes}}
		}), bundle: ca.PEM(), want: finding.ServerCertificateInvalid},
	} {
		s.step(name, func(s *suite) {
			if c.configure == nil {
				c.configure = func(*tls.Config) {}
			}
			server := webhook.StartWith(c.serving, c.configure)
			s.Cleanup(server.Close)
			s.create(fixture.Holding(fixture.Guard(s.name, server.URL+"/admit", fixture.Annotations{fixture.FromSecret: "absent/absent"}), c.bundle))
			var callErr error
			s.eventually(func() error {
				callErr = s.admit(s.Context())
				return unless(callErr != nil || server.Admitted.Load() > 0, "the webhook is not called yet")
			})

			problem := s.verified(injector.Options{}).Servers[0].Problem
			s.must(unless((problem == nil) == (callErr == nil), "our verdict is %v, and the API server's is %v", problem, callErr))
			s.must(unless(cmp.Or(problem, &sources.Refusal{}).Reason == c.want, "got %+v, want %q", problem, c.want))
		})
	}
}
