package verify

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"slices"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

const (
	// maxErrorLength bounds what is repeated of an error, which can quote a server's text.
	maxErrorLength = 200
	// maxSignatureChecks bounds the work that a server can cause with a long chain. Go's verifier has the same limit.
	maxSignatureChecks = 100
	// minRSABits is the size below which Go refuses a key.
	minRSABits = 1024
)

// Chain is what a server presents: its own certificate first, and then any others. It is never empty.
type Chain []*x509.Certificate

// Verdict is what the API server would make of a chain.
type Verdict struct {
	// Finding is nil if the chain passes. Its cause continues a sentence that begins with the certificate, as in "has expired".
	Finding *finding.Finding
	// Paths lead from the server's certificate to a trusted one. There are none if it has a finding.
	Paths [][]*x509.Certificate
}

// Judge verifies a chain as Go's TLS client does. An empty host checks no name.
func Judge(chain Chain, roots bundle.Set, host string, now time.Time) Verdict {
	// A bundle may hold hundreds of roots. Only those that the chain names can matter, so only they are parsed.
	pool, candidates := x509.NewCertPool(), slices.Clone(chain[1:])
	var unreadable bundle.Set
	for _, root := range chain.named(roots) {
		if parsed, err := x509.ParseCertificate(root.DER); err != nil {
			unreadable = append(unreadable, root)
		} else {
			pool.AddCert(parsed)
			candidates = slices.Insert(candidates, 0, parsed)
		}
	}
	verdict := judge(chain, pool, candidates, host, now)
	if verdict.Finding != nil && verdict.Finding.Reason == finding.ServerUntrusted && len(unreadable) > 0 {
		_, err := x509.ParseCertificate(unreadable[0].DER)
		verdict.Finding = finding.New(finding.ServerIssuerInvalid, "was issued by %s, which is in the bundle and which Go cannot read (%s)",
			text.Clip(unreadable[0].Subject, maxNameLength), describeError(err)).
			WithFix("Replace the CA, and issue the certificate again")
	}
	return verdict
}

// JudgeField verifies a chain as the API server does with a field's present content.
func JudgeField(chain Chain, f target.Field, now time.Time) Verdict {
	switch {
	case f.SkipsVerification:
		return Verdict{}
	case !f.Empty:
		return Judge(chain, f.Certificates, f.Server.Host(), now)
	}
	// The API server's system roots cannot be seen from here, so this machine's stand in for them.
	verdict := judge(chain, nil, chain[1:], f.Server.Host(), now)
	if verdict.Finding != nil && verdict.Finding.Reason == finding.ServerUntrusted {
		verdict.Finding = finding.New(finding.ServerUntrusted,
			"is from no public CA, and the bundle is empty. The API server then uses its system's roots, which cannot be seen from here").
			WithFix("Inject the CA that issued it")
	}
	return verdict
}

// named returns the roots that have the name of a certificate in the chain, or of its issuer.
func (c Chain) named(roots bundle.Set) (found bundle.Set) {
	names := sets.New(c[0].Subject.String())
	for _, certificate := range c {
		names.Insert(certificate.Issuer.String())
	}
	for _, root := range roots {
		if names.Has(root.Subject) {
			found = append(found, root)
		}
	}
	return found
}

// judge verifies against a pool, or the system's if that is nil. candidates are the certificates that may have issued one in
// the chain, the trusted ones first.
func judge(chain Chain, roots *x509.CertPool, candidates []*x509.Certificate, host string, now time.Time) Verdict {
	options := x509.VerifyOptions{DNSName: host, Roots: roots, Intermediates: x509.NewCertPool(), CurrentTime: now}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	paths, err := chain[0].Verify(options)
	if err == nil {
		return Verdict{Paths: paths}
	}

	var invalid x509.CertificateInvalidError
	switch {
	case validityFinding(chain[0], now) != nil:
		return Verdict{Finding: validityFinding(chain[0], now)}
	case errors.As(err, new(x509.HostnameError)):
		return Verdict{Finding: NameFinding(chain[0], host)}
	case errors.As(err, &invalid) && invalid.Reason == x509.IncompatibleUsage:
		return Verdict{Finding: finding.New(finding.ServerCertificateWrongUsage,
			"may not be used by a server: it or its issuer is limited to other uses, such as client authentication").
			WithFix("Issue it again with the usage `server auth`")}
	}
	if problem := issuerFinding(chain[0], candidates, now); problem != nil {
		return Verdict{Finding: problem}
	}
	if errors.As(err, new(x509.UnknownAuthorityError)) || errors.As(err, new(x509.SystemRootsError)) {
		return Verdict{Finding: finding.New(finding.ServerUntrusted,
			"does not chain to the bundle (x509: certificate signed by unknown authority)").
			WithFix("Issue it again from a CA in the bundle, or have the server send the missing intermediates")}
	}
	return Verdict{Finding: finding.New(finding.ServerCertificateInvalid, "is rejected (%s)", describeError(err)).
		WithFix("Issue it again, within the limits that its CA sets")}
}

// NameFinding returns nil if a certificate covers a host.
func NameFinding(certificate *x509.Certificate, host string) *finding.Finding {
	if certificate.VerifyHostname(host) == nil {
		return nil
	}
	names := alternativeNames(certificate)
	covered := "it has no subject alternative name, and the common name does not count"
	if len(names) > 0 {
		covered = "it is for " + text.Clip(text.List(names), maxErrorLength)
	}
	return finding.New(finding.ServerNameMismatch, "does not cover %s, which the target calls: %s", text.Printable(host), covered).
		WithFix("Add %s to the certificate's dnsNames or ipAddresses", text.Printable(host))
}

func validityFinding(certificate *x509.Certificate, now time.Time) *finding.Finding {
	switch {
	case now.After(certificate.NotAfter):
		return finding.New(finding.ServerCertificateExpired, "expired at %s", FormatTime(certificate.NotAfter)).
			WithFix("Renew it, and have the server load the new one")
	case now.Before(certificate.NotBefore):
		return finding.New(finding.ServerCertificateNotYetValid, "is not valid until %s", FormatTime(certificate.NotBefore)).
			WithFix("Correct the clock of its issuer and issue it again, or wait until then")
	}
	return nil
}

// issuerFinding follows the issuers up from a certificate, and explains the first that exists and yet cannot vouch
// for it. x509.Certificate.Verify reports most of these as an unknown authority, and does not expose why.
func issuerFinding(child *x509.Certificate, candidates []*x509.Certificate, now time.Time) *finding.Finding {
	for checks := 0; ; {
		var problem *finding.Finding
		var sound *x509.Certificate
		for _, parent := range candidates {
			if !bytes.Equal(parent.RawSubject, child.RawIssuer) || parent.Equal(child) {
				continue
			}
			if checks++; checks > maxSignatureChecks {
				return nil
			}
			if !mayHaveSigned(parent, child) {
				continue
			}
			if broken := linkFinding(child, parent, now); broken == nil {
				sound = cmp.Or(sound, parent)
			} else {
				problem = cmp.Or(problem, broken)
			}
		}
		if sound == nil {
			return problem
		}
		child = sound
	}
}

// mayHaveSigned rules out a CA that only shares its name with the issuer, as after a rotation.
func mayHaveSigned(parent, child *x509.Certificate) bool {
	err := parent.CheckSignature(child.SignatureAlgorithm, child.RawTBSCertificate, child.Signature)
	return err == nil || !usableKey(parent) || errors.As(err, new(x509.InsecureAlgorithmError))
}

// Signed reports whether a certificate has the signature of another's key. It judges neither's validity.
func Signed(parent, child *x509.Certificate) bool {
	return bytes.Equal(parent.RawSubject, child.RawIssuer) &&
		parent.CheckSignature(child.SignatureAlgorithm, child.RawTBSCertificate, child.Signature) == nil
}

func isSelfSigned(c *x509.Certificate) bool {
	return Signed(c, c)
}

// IsIssuedLeaf reports whether a certificate is no CA, and was issued by one.
func IsIssuedLeaf(c *x509.Certificate) bool {
	return !c.IsCA && !isSelfSigned(c)
}

func linkFinding(child, parent *x509.Certificate, now time.Time) *finding.Finding {
	issuer := nameOf(parent.Subject)
	if problem := validityFinding(parent, now); problem != nil {
		return finding.New(problem.Reason, "depends on the CA %s, which %s", issuer, problem.Cause).
			WithFix("Renew that CA, and issue the certificate again")
	}
	switch err := child.CheckSignatureFrom(parent); {
	case err == nil:
		return nil
	case !usableKey(parent):
		return finding.New(finding.ServerIssuerInvalid, "depends on the CA %s, whose key Go rejects (%s)", issuer, describeError(err)).
			WithFix("Replace the CA with one that has an RSA key of 2048 bits or more, or a P-256 key")
	case errors.As(err, new(x509.InsecureAlgorithmError)):
		return finding.New(finding.ServerCertificateWeakSignature, "depends on a signature by %s with %s, which Go rejects",
			issuer, child.SignatureAlgorithm).
			WithFix("Issue it again, signed with SHA-256")
	}
	return finding.New(finding.ServerIssuerInvalid,
		"depends on %s, which may not sign certificates: it lacks CA:TRUE or the key usage keyCertSign", issuer).
		WithFix("Replace the CA with one that has both; in a Certificate, set isCA: true")
}

func usableKey(certificate *x509.Certificate) bool {
	switch key := certificate.PublicKey.(type) {
	case *rsa.PublicKey:
		return key.N.BitLen() >= minRSABits
	case *ecdsa.PublicKey, ed25519.PublicKey:
		return true
	}
	return false
}
