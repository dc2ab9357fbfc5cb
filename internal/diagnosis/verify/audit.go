package verify

import (
	"cmp"
	"crypto/x509"
	"time"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

const (
	// ExpiryNotice is how long before a bundle's expiry that is worth a note.
	ExpiryNotice = 30 * 24 * time.Hour

	adoptFix = "Have whatever writes it put the server's CA there, or annotate the target so that it is injected"
)

// Audit is what a target's bundles show by themselves, with no source to compare them with and no server to ask.
type Audit struct {
	// Finding is the first reason why calls cannot pass, or nil.
	Finding *finding.Finding
	// Remarks are all the other findings.
	Remarks []*finding.Finding
	// Expiry is when the first of the target's bundles loses its last certificate, or zero.
	Expiry time.Time
}

// AuditBundles judges the fields of a target of a built-in kind.
func AuditBundles(fields []target.Field, now time.Time) Audit {
	var audit Audit
	for _, found := range target.FindInEach(fields, func(f target.Field) []*finding.Finding {
		unusable := BundleFinding(f, now)
		// With an invalid conversion bundle, a CRD is not served even where nothing needs converting.
		if unusable != nil && !f.IsCalled() && (unusable.Reason != finding.BundleInvalid || f.Webhook.Conversion == nil) {
			unusable = notCalled(unusable, f)
		}
		return append(bundleRemarks(f, now), unusable)
	}) {
		if audit.Finding == nil && finding.EffectOf(found.Finding).IsProblem() {
			audit.Finding = found.Named()
		} else {
			audit.Remarks = append(audit.Remarks, found.Named())
		}
	}
	for _, f := range fields {
		if expiry := f.Certificates.Expiry(); f.IsCalled() && !expiry.IsZero() && (audit.Expiry.IsZero() || expiry.Before(audit.Expiry)) {
			audit.Expiry = expiry
		}
	}
	return audit
}

// bundleRemarks returns what is worth saying of a field's bundle, although calls may pass.
func bundleRemarks(f target.Field, now time.Time) (remarks []*finding.Finding) {
	if expiry := f.Certificates.Expiry(); expiry.After(now) && expiry.Sub(now) <= ExpiryNotice {
		remarks = append(remarks, finding.New(finding.BundleExpiringSoon, "The bundle expires at %s", FormatTime(expiry)).
			WithFix("Check that something renews it, or annotate the target so that it is injected"))
	}
	if f.Other != nil && f.Other.PrivateKeys > 0 {
		remarks = append(remarks,
			finding.New(finding.PrivateKeyInBundle, "The bundle holds a private key, which anyone who may read the target can see").
				WithFix("Remove it, and replace the key and its certificate"))
	}
	if f.SkipsVerification {
		remarks = append(remarks, SkipsVerificationNote())
	}
	if leaf := PinnedLeaf(f); leaf != nil && f.IsCalled() {
		remarks = append(remarks, finding.New(finding.BundlePinsLeaf,
			"The bundle is the server's own certificate (%s) and not its CA (%s), so calls will fail at its next renewal",
			subjectOf(leaf), nameOf(leaf.Issuer)).WithFix("Inject the CA that issued it"))
	}
	return remarks
}

// SkipsVerificationNote is the note on an APIService with insecureSkipTLSVerify.
func SkipsVerificationNote() *finding.Finding {
	return finding.New(finding.InsecureSkipTLSVerify,
		"The APIService has insecureSkipTLSVerify: true, so it trusts anything: the API server accepts any certificate").
		WithFix("Give the server a certificate from a CA, and inject that")
}

// PinnedLeaf returns a field's first certificate if it holds only leaves that some CA issued, and otherwise nil.
func PinnedLeaf(f target.Field) (first *x509.Certificate) {
	for _, c := range f.Certificates {
		parsed, err := x509.ParseCertificate(c.DER)
		if err != nil || !IsIssuedLeaf(parsed) {
			return nil
		}
		first = cmp.Or(first, parsed)
	}
	return first
}

// BundleFinding says why no call can pass with a field, whatever the server presents, or returns nil.
func BundleFinding(f target.Field, now time.Time) *finding.Finding {
	host := f.Server.Host()
	switch {
	case f.SkipsVerification, !f.HasServer(), f.Empty && !f.Server.IsService(): // The last uses the system's roots.
		return nil
	case f.Empty:
		return finding.New(finding.BundleEmpty, "The bundle for %s is empty, and no public CA vouches for a Service", host).WithFix(adoptFix)
	case len(f.Certificates) == 0:
		unusable, fix := DescribeUnusable(*f.Other), adoptFix
		if f.Other.Unsupported != nil {
			fix = unusable.Remedy
		}
		return finding.New(finding.BundleInvalid, "The bundle for %s %s", host, unusable.What).WithFix("%s", fix)
	case len(f.Certificates.Unexpired(now)) == 0:
		return finding.New(finding.BundleExpired, "The bundle for %s expired at %s", host, FormatTime(f.Certificates.Expiry())).
			WithFix(adoptFix)
	}
	return nil
}

// Covers reports whether a certificate for these DNS names would be valid for a host.
func Covers(dnsNames []string, host string) bool {
	return (&x509.Certificate{DNSNames: dnsNames}).VerifyHostname(host) == nil
}

// Unusable says why some data gives a TLS client no certificate.
type Unusable struct {
	// What continues a sentence that begins with the data, as in "is empty".
	What string
	// Remedy says how to convert or replace the data.
	Remedy string
}

// DescribeUnusable explains the data of a source or a CA field in which no certificate could be read.
func DescribeUnusable(c bundle.Contents) Unusable {
	const putPEM = "Put the CA's certificate there, as PEM"
	switch {
	case len(c.Certificates) > 0: // Only a source is read leniently.
		return Unusable{"is PEM that TLS clients cannot read, because of its indentation, line ends or text encoding", putPEM}
	case c.Unsupported != nil:
		return Unusable{"is " + c.Unsupported.What, c.Unsupported.Remedy}
	case c.Broken > 0:
		return Unusable{
			"is truncated or damaged: no PEM block in it is a readable certificate",
			"Store the whole certificate, from its BEGIN line to its END line",
		}
	case c.PrivateKeys > 0:
		return Unusable{"is a private key, and holds no PEM certificate", putPEM}
	case c.Format == bundle.FormatEmpty:
		return Unusable{"is empty, or only a placeholder such as Cg==", putPEM}
	case c.Format == bundle.FormatDER:
		return Unusable{"is DER, not PEM", "Convert it with: openssl x509 -inform der"}
	case c.Format == bundle.FormatBase64:
		return Unusable{"is base64-encoded twice", "Decode it once; in a Secret, data takes base64 and stringData takes plain PEM"}
	}
	return Unusable{"holds no PEM certificate", putPEM}
}
