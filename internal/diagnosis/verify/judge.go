package verify

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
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

// Fault is what is wrong with a certificate.
type Fault struct {
	Reason finding.Reason
	// What continues a sentence that begins with the certificate, as in "has expired".
	What, Fix string
}

func newFault(reason finding.Reason, format string, args ...any) *Fault {
	return &Fault{Reason: reason, What: fmt.Sprintf(format, args...)}
}

func (f *Fault) withFix(format string, args ...any) *Fault {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

// Verdict is what the API server would make of a chain.
type Verdict struct {
	// Fault is nil if the chain passes.
	Fault *Fault
	// Paths lead from the server's certificate to a trusted one. There are none if it has a fault.
	Paths [][]*x509.Certificate
}

// Judge verifies a chain as Go's TLS client does. An empty host checks no name.
func Judge(chain probe.Chain, roots bundle.Set, host string, now time.Time) Verdict {
	// A bundle may hold hundreds of roots. Only those that the chain names can matter, so only they are parsed.
	pool, candidates := x509.NewCertPool(), slices.Clone(chain[1:])
	var unreadable bundle.Set
	for _, root := range named(chain, roots) {
		if parsed, err := x509.ParseCertificate(root.DER); err != nil {
			unreadable = append(unreadable, root)
		} else {
			pool.AddCert(parsed)
			candidates = slices.Insert(candidates, 0, parsed)
		}
	}
	verdict := judge(chain, pool, candidates, host, now)
	if verdict.Fault != nil && verdict.Fault.Reason == finding.ServerUntrusted && len(unreadable) > 0 {
		_, err := x509.ParseCertificate(unreadable[0].DER)
		verdict.Fault = newFault(finding.ServerIssuerInvalid, "was issued by %s, which is in the bundle and which Go cannot read (%s)",
			text.Clip(unreadable[0].Subject, maxNameLength), describeError(err)).
			withFix("Replace the CA, and issue the certificate again")
	}
	return verdict
}

// JudgeField verifies a chain as the API server does with a field's present content.
func JudgeField(chain probe.Chain, f target.Field, now time.Time) Verdict {
	switch {
	case f.SkipsVerification:
		return Verdict{}
	case !f.Empty:
		return Judge(chain, f.Certificates, f.Server.Host(), now)
	}
	// The API server's system roots cannot be seen from here, so this machine's stand in for them.
	verdict := judge(chain, nil, chain[1:], f.Server.Host(), now)
	if verdict.Fault != nil && verdict.Fault.Reason == finding.ServerUntrusted {
		verdict.Fault = newFault(finding.ServerUntrusted,
			"is from no public CA, and the bundle is empty. The API server then uses its system's roots, which cannot be seen from here").
			withFix("Inject the CA that issued it")
	}
	return verdict
}

// named returns the roots that have the name of a certificate in the chain, or of its issuer.
func named(c probe.Chain, roots bundle.Set) (found bundle.Set) {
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
func judge(chain probe.Chain, roots *x509.CertPool, candidates []*x509.Certificate, host string, now time.Time) Verdict {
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
	case validityFault(chain[0], now) != nil:
		return Verdict{Fault: validityFault(chain[0], now)}
	case errors.As(err, new(x509.HostnameError)):
		return Verdict{Fault: NameFault(chain[0], host)}
	case errors.As(err, &invalid) && invalid.Reason == x509.IncompatibleUsage:
		return Verdict{Fault: newFault(finding.ServerCertificateWrongUsage,
			"may not be used by a server: it or its issuer is limited to other uses, such as client authentication").
			withFix("Issue it again with the usage 'server auth'")}
	}
	if fault := issuerFault(chain[0], candidates, now); fault != nil {
		return Verdict{Fault: fault}
	}
	if errors.As(err, new(x509.UnknownAuthorityError)) || errors.As(err, new(x509.SystemRootsError)) {
		return Verdict{Fault: newFault(finding.ServerUntrusted,
			"does not chain to the bundle (x509: certificate signed by unknown authority)").
			withFix("Issue it again from a CA in the bundle, or have the server send the missing intermediates")}
	}
	return Verdict{Fault: newFault(finding.ServerCertificateInvalid, "is rejected (%s)", describeError(err)).
		withFix("Issue it again, within the limits that its CA sets")}
}

// NameFault returns nil if a certificate covers a host.
func NameFault(certificate *x509.Certificate, host string) *Fault {
	if certificate.VerifyHostname(host) == nil {
		return nil
	}
	names := alternativeNames(certificate)
	covered := "it has no subject alternative name, and the common name does not count"
	if len(names) > 0 {
		covered = "it is for " + text.Clip(text.List(names), maxErrorLength)
	}
	return newFault(finding.ServerNameMismatch, "does not cover %s, which the target calls: %s", host, covered).
		withFix("Add %s to the certificate's dnsNames or ipAddresses", host)
}

func validityFault(certificate *x509.Certificate, now time.Time) *Fault {
	switch {
	case now.After(certificate.NotAfter):
		return newFault(finding.ServerCertificateExpired, "expired at %s", FormatTime(certificate.NotAfter)).
			withFix("Renew it, and have the server load the new one")
	case now.Before(certificate.NotBefore):
		return newFault(finding.ServerCertificateNotYetValid, "is not valid until %s", FormatTime(certificate.NotBefore)).
			withFix("Correct the clock of its issuer and issue it again, or wait until then")
	}
	return nil
}

// issuerFault follows the issuers up from a certificate, and explains the first that exists and yet cannot vouch
// for it. x509.Certificate.Verify reports most of these as an unknown authority, and does not expose why.
func issuerFault(child *x509.Certificate, candidates []*x509.Certificate, now time.Time) *Fault {
	for checks := 0; ; {
		var fault *Fault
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
			if broken := linkFault(child, parent, now); broken == nil {
				sound = cmp.Or(sound, parent)
			} else {
				fault = cmp.Or(fault, broken)
			}
		}
		if sound == nil {
			return fault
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

func linkFault(child, parent *x509.Certificate, now time.Time) *Fault {
	issuer := nameOf(parent.Subject)
	if fault := validityFault(parent, now); fault != nil {
		return newFault(fault.Reason, "depends on the CA %s, which %s", issuer, fault.What).
			withFix("Renew that CA, and issue the certificate again")
	}
	switch err := child.CheckSignatureFrom(parent); {
	case err == nil:
		return nil
	case !usableKey(parent):
		return newFault(finding.ServerIssuerInvalid, "depends on the CA %s, whose key Go rejects (%s)", issuer, describeError(err)).
			withFix("Replace the CA with one that has an RSA key of 2048 bits or more, or a P-256 key")
	case errors.As(err, new(x509.InsecureAlgorithmError)):
		return newFault(finding.ServerCertificateWeakSignature, "depends on a signature by %s with %s, which Go rejects",
			issuer, child.SignatureAlgorithm).
			withFix("Issue it again, signed with SHA-256")
	}
	return newFault(finding.ServerIssuerInvalid,
		"depends on %s, which may not sign certificates: it lacks CA:TRUE or the key usage keyCertSign", issuer).
		withFix("Replace the CA with one that has both; in a Certificate, set isCA: true")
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
