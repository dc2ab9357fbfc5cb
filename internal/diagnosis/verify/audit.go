package verify

import (
	"cmp"
	"crypto/x509"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// ExpiryNotice is how far ahead a coming failure is reported.
const ExpiryNotice = 30 * 24 * time.Hour

// AuditBundles returns the findings that a built-in target's bundles show by themselves, without a source to compare them
// with or a server to ask. A server that manages its own bundle may pin its leaf, and renews the bundle on its own schedule.
func AuditBundles(fields []target.Field, selfManaged bool, now time.Time) (findings []*finding.Finding) {
	for _, found := range target.FindInEach(fields, func(f target.Field) []*finding.Finding {
		unusable := BundleFinding(f, now)
		// With an invalid conversion bundle, a CRD is not served even where nothing needs converting.
		if unusable != nil && !f.IsCalled() && (unusable.Reason != finding.BundleInvalid || f.Webhook.Conversion == nil) {
			unusable = notCalled(unusable, f)
		}
		remarks := slices.DeleteFunc(bundleRemarks(f, now), func(remark *finding.Finding) bool {
			return selfManaged && remark.Is(finding.BundlePinsLeaf, finding.BundleExpiringSoon)
		})
		return append(remarks, unusable)
	}) {
		findings = append(findings, found.ForWebhooks(target.Entries(found.Fields)))
	}
	return findings
}

// BundleExpiry returns the earliest time at which a bundle that is in use has no unexpired certificate left, or zero.
func BundleExpiry(fields []target.Field) (first time.Time) {
	for _, f := range fields {
		if expiry := f.Certificates.Expiry(); f.IsCalled() && !expiry.IsZero() && (first.IsZero() || expiry.Before(first)) {
			first = expiry
		}
	}
	return first
}

// bundleRemarks returns the notes and warnings on a field's bundle that do not make calls fail now.
func bundleRemarks(f target.Field, now time.Time) (remarks []*finding.Finding) {
	if expiry := f.Certificates.Expiry(); expiry.After(now) && expiry.Sub(now) <= ExpiryNotice {
		remarks = append(remarks, finding.New(finding.BundleExpiringSoon, FormatTime(expiry)))
	}
	if f.Other != nil && f.Other.PrivateKeys > 0 {
		remarks = append(remarks, finding.New(finding.PrivateKeyInBundle))
	}
	if f.SkipsVerification {
		remarks = append(remarks, finding.New(finding.InsecureSkipTLSVerify))
	}
	if leaf := PinnedLeaf(f); leaf != nil && f.IsCalled() {
		remarks = append(remarks, finding.New(finding.BundlePinsLeaf, subjectOf(leaf), nameOf(leaf.Issuer)))
	}
	return remarks
}

// PinnedLeaf returns a field's first certificate if the field holds only leaf certificates that a CA issued. Otherwise it
// returns nil.
func PinnedLeaf(f target.Field) (first *x509.Certificate) {
	for _, c := range f.Certificates {
		parsed, err := x509.ParseCertificate(c.DER)
		if err != nil || parsed.IsCA || Signed(parsed, parsed) {
			return nil
		}
		first = cmp.Or(first, parsed)
	}
	return first
}

// BundleFinding explains a field with which no call can pass, whatever the server presents. It returns nil for any other
// field.
func BundleFinding(f target.Field, now time.Time) *finding.Finding {
	host := f.Server.Host()
	switch {
	case f.SkipsVerification, !f.HasServer(), f.Empty && !f.Server.IsService(): // An empty bundle for a URL uses the system's roots.
		return nil
	case f.Empty:
		return finding.New(finding.BundleEmpty, host)
	case len(f.Certificates) == 0:
		unusable := finding.Unusable(finding.BundleInvalid, "The bundle for "+host, *f.Other)
		if f.Other.Unsupported == nil {
			unusable = unusable.WithFix(finding.AdoptFix)
		}
		return unusable.WithAction(finding.EditTarget)
	case len(f.Certificates.Unexpired(now)) == 0:
		return finding.New(finding.BundleExpired, host, FormatTime(f.Certificates.Expiry()))
	}
	return nil
}

// Covers reports whether a certificate for these DNS names would be valid for a host.
func Covers(dnsNames []string, host string) bool {
	return (&x509.Certificate{DNSNames: dnsNames}).VerifyHostname(host) == nil
}
