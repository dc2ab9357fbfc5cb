package verify

import (
	"cmp"
	"crypto/x509"
	"time"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

const (
	// expiryNotice is how long before a bundle's expiry that is worth a note.
	expiryNotice = 30 * 24 * time.Hour

	adoptFix = "Have whatever writes it put the server's CA there, or annotate the target so that it is injected"
)

// Audit is what a target's bundles show by themselves, with no source to compare them with and no server to ask.
type Audit struct {
	// Problem is the first reason why calls cannot pass, or nil.
	Problem *sources.Refusal
	Notes   []*sources.Refusal
	// Expiry is when the first of the target's bundles loses its last certificate, or zero.
	Expiry time.Time
}

// AuditBundles judges the fields of a target of a built-in kind.
func AuditBundles(fields []target.Field, now time.Time) Audit {
	var audit Audit
	var privateKey, skipsVerification bool
	for _, f := range fields {
		audit.Problem = cmp.Or(audit.Problem, BundleProblem(f, now))
		privateKey = privateKey || f.Other != nil && f.Other.PrivateKeys > 0
		skipsVerification = skipsVerification || f.SkipsVerification
		if expiry := f.Certificates.Expiry(); !expiry.IsZero() && (audit.Expiry.IsZero() || expiry.Before(audit.Expiry)) {
			audit.Expiry = expiry
		}
	}
	if audit.Expiry.After(now) && audit.Expiry.Sub(now) <= expiryNotice {
		audit.Notes = append(audit.Notes, sources.Refuse(ReasonBundleExpiring, "The bundle expires at %s", FormatTime(audit.Expiry)).
			WithFix("Check that something renews it, or annotate the target so that it is injected"))
	}
	if privateKey {
		audit.Notes = append(audit.Notes, sources.Refuse(ReasonBundlePrivateKey, "The bundle holds a private key, which anyone who may read the target can see").
			WithFix("Remove it, and replace the key and its certificate"))
	}
	if skipsVerification {
		audit.Notes = append(audit.Notes, sources.Refuse(ReasonSkipsVerification, "The APIService has insecureSkipTLSVerify: true, so the API server accepts any certificate").
			WithFix("Give the server a certificate from a CA, and inject that"))
	}
	return audit
}

// BundleProblem says why no call can pass with a field, whatever the server presents, or returns nil.
func BundleProblem(f target.Field, now time.Time) *sources.Refusal {
	host := text.Printable(f.Server.Host())
	switch {
	case f.SkipsVerification, f.Server == apiServer, f.Empty && !f.Server.IsService(): // The last uses the system's roots.
		return nil
	case f.Empty:
		return sources.Refuse(ReasonBundleEmpty, "The bundle for %s is empty, and no public CA vouches for a Service", host).WithFix(adoptFix)
	case len(f.Certificates) == 0:
		return sources.Refuse(ReasonBundleInvalid, "The bundle for %s is %s", host, describeNonBundle(*f.Other)).WithFix(adoptFix)
	case len(f.Certificates.Unexpired(now)) == 0:
		return sources.Refuse(ReasonBundleExpired, "The bundle for %s expired at %s", host, FormatTime(f.Certificates.Expiry())).WithFix(adoptFix)
	}
	return nil
}

// describeNonBundle says what a field holds in place of certificates that a TLS client can read.
func describeNonBundle(c bundle.Contents) string {
	switch {
	case len(c.Certificates) > 0:
		return "PEM that TLS clients cannot read, because of its indentation, line ends or text encoding"
	case c.Unsupported != nil:
		return c.Unsupported.What
	case c.Broken > 0:
		return "truncated or damaged PEM"
	case c.PrivateKeys > 0:
		return "a private key, and no certificate"
	case c.Format == bundle.FormatEmpty:
		return "only a placeholder, such as Cg=="
	case c.Format == bundle.FormatDER:
		return "DER, not PEM"
	case c.Format == bundle.FormatBase64:
		return "base64-encoded twice"
	}
	return "text that holds no certificate"
}

// Covers reports whether a certificate for these DNS names would be valid for a host.
func Covers(dnsNames []string, host string) bool {
	return (&x509.Certificate{DNSNames: dnsNames}).VerifyHostname(host) == nil
}
