package cases

import (
	"cmp"
	"crypto/x509"
	goruntime "runtime"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/pki"
)

const day = 24 * time.Hour

// certificate describes a certificate of a case. Its name is also its common name, except for a serving certificate.
type certificate struct {
	// Issuer names another certificate, or "public-ca". Without it, the certificate signs itself.
	Issuer string `json:"issuer"`
	// CommonName is for a CA that shares its name with another.
	CommonName string `json:"commonName"`
	IsCA       bool   `json:"isCA"`
	// Host is the name that a serving certificate is valid for. The default is the Service shop/webhook.
	Host string `json:"host"`
	// From and Until are in days from now. A CA lasts for 365 days unless they say otherwise, and a server's certificate for 90.
	From  float64 `json:"from"`
	Until float64 `json:"until"`
	// SendsIssuer has a server send the issuer's certificate after its own.
	SendsIssuer bool `json:"sendsIssuer"`
	// Flaw names one of flaws.
	Flaw string `json:"flaw"`
}

var defaultCertificates = map[string]certificate{
	"ca":            {IsCA: true},
	"serving":       {Issuer: "ca"},
	"other-ca":      {IsCA: true},
	"other-serving": {Issuer: "other-ca"},
}

var flaws = map[string]pki.Option{
	"":                 func(*x509.Certificate) {},
	"only-common-name": func(c *x509.Certificate) { c.DNSNames = nil },
	"client-auth":      func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} },
	"sha1":             func(c *x509.Certificate) { c.SignatureAlgorithm = x509.ECDSAWithSHA1 },
	"no-cert-sign":     func(c *x509.Certificate) { c.KeyUsage = x509.KeyUsageCRLSign },
	"name-constraint":  func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"example.org"} },
	"spiffe":           pki.AsSPIFFE,
}

// pair returns a certificate of the case, and makes it the first time.
func (r *run) pair(name string) *pki.Pair {
	if name == "public-ca" {
		if goruntime.GOOS != "linux" {
			r.Skip("the system's roots can be replaced only on Linux")
		}
		return r.publicCA
	}
	if r.pairs[name] == nil {
		c := cmp.Or(r.Certificates[name], defaultCertificates[name])
		if c == (certificate{}) {
			r.Fatalf("the case has no certificate %q", name)
		}
		r.pairs[name] = r.issue(name, c)
	}
	return r.pairs[name]
}

func (r *run) issue(name string, c certificate) *pki.Pair {
	subject, until, options := cmp.Or(c.Host, "webhook.shop.svc"), 90.0, []pki.Option{}
	if c.IsCA {
		subject, until, options = cmp.Or(c.CommonName, name), 365, append(options, pki.AsCA)
	}
	options = append(options, flaws[c.Flaw], func(template *x509.Certificate) {
		template.NotBefore, template.NotAfter = r.inDays(c.From), r.inDays(cmp.Or(c.Until, until))
	})
	var issuer *pki.Pair
	if c.Issuer != "" {
		issuer = r.pair(c.Issuer)
	}
	pair := issuer.IssueWith(r.rename(subject), options...)
	if c.SendsIssuer {
		return pair.Sending(issuer)
	}
	return pair
}

func (r *run) inDays(days float64) time.Time {
	return r.epoch.Add(time.Duration(days * float64(day)))
}

// playIssuer makes the Secret of each Certificate, as cert-manager would. An ACME issuer publishes no ca.crt.
func (r *run) playIssuer() {
	for _, o := range r.objectsOf("Certificate") {
		hosts, _, _ := unstructured.NestedStringSlice(o.Object, "spec", "dnsNames")
		usages, _, _ := unstructured.NestedStringSlice(o.Object, "spec", "usages")
		secretName, _, _ := unstructured.NestedString(o.Object, "spec", "secretName")
		issuerName, _, _ := unstructured.NestedString(o.Object, "spec", "issuerRef", "name")
		c := certificate{Host: hosts[0]}
		if slices.Equal(usages, []string{"client auth"}) {
			c.Flaw = "client-auth"
		}
		pair := r.issue(o.GetName(), c)
		secret := &corev1.Secret{
			ObjectMeta: r.meta(o.GetNamespace(), secretName, nil),
			StringData: map[string]string{"tls.crt": pair.PEM(), "tls.key": pair.KeyPEM(), "ca.crt": pair.PEM()},
		}
		if _, isACME, _ := unstructured.NestedMap(r.find("Issuer", issuerName).Object, "spec", "acme"); isACME {
			delete(secret.StringData, "ca.crt")
		}
		secret.Annotations = map[string]string{fixture.CertificateName: o.GetName()}
		r.must(r.cluster.Create(r.Context(), secret))
	}
}
