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

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

const (
	// maxErrorLength is the most that a finding quotes of an error, which can contain a server's text.
	maxErrorLength = 200
	// maxSignatureChecks bounds the work that a server can cause with a long chain. Go's verifier has the same limit.
	maxSignatureChecks = 100
	// minRSABits is the size below which Go refuses a key.
	minRSABits = 1024
)

// ChainVerdict is the result of verifying a chain as the API server would.
type ChainVerdict struct {
	// Fault is nil if the chain passes.
	Fault *finding.Finding
	// Paths are the verified chains from the server's certificate to a trusted root. They are empty if Fault is set.
	Paths [][]*x509.Certificate
}

// Judge verifies a chain as Go's TLS client does. An empty host checks no name.
func Judge(chain probe.Chain, roots bundle.Set, host string, now time.Time) ChainVerdict {
	// A bundle may hold hundreds of roots. Only the roots that the chain names can matter, so only those roots are parsed.
	pool, candidates := x509.NewCertPool(), slices.Clone(chain[1:])
	var unreadable bundle.Set
	for _, root := range candidateRoots(chain, roots) {
		if parsed, err := x509.ParseCertificate(root.DER); err != nil {
			unreadable = append(unreadable, root)
		} else {
			pool.AddCert(parsed)
			candidates = slices.Insert(candidates, 0, parsed)
		}
	}
	verdict := judge(chain, pool, candidates, host, now)
	if verdict.Fault.Is(finding.ServerUntrusted) && len(unreadable) > 0 {
		_, err := x509.ParseCertificate(unreadable[0].DER)
		verdict.Fault = finding.New(finding.IssuerUnreadable, text.Clip(unreadable[0].Subject, maxNameLength), describeError(err))
	}
	return verdict
}

// JudgeField verifies a chain as the API server does with a field's present content.
func JudgeField(chain probe.Chain, f target.Field, now time.Time) ChainVerdict {
	switch {
	case f.SkipsVerification:
		return ChainVerdict{}
	case !f.Empty:
		return Judge(chain, f.Certificates, f.Server.Host(), now)
	}
	// The API server's system roots cannot be seen from here, so this machine's roots stand in for them.
	verdict := judge(chain, nil, chain[1:], f.Server.Host(), now)
	if verdict.Fault.Is(finding.ServerUntrusted) {
		verdict.Fault = finding.New(finding.NoPublicCA)
	}
	return verdict
}

// candidateRoots returns the roots whose subject is the server's subject, or the issuer of a certificate in the chain.
func candidateRoots(c probe.Chain, roots bundle.Set) (found bundle.Set) {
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

// judge verifies a chain against roots, or against the system's roots if roots is nil. candidates are the certificates that
// may have issued a certificate in the chain, with the trusted certificates first.
func judge(chain probe.Chain, roots *x509.CertPool, candidates []*x509.Certificate, host string, now time.Time) ChainVerdict {
	options := x509.VerifyOptions{DNSName: host, Roots: roots, Intermediates: x509.NewCertPool(), CurrentTime: now}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	paths, err := chain[0].Verify(options)
	if err == nil {
		return ChainVerdict{Paths: paths}
	}

	var invalid x509.CertificateInvalidError
	switch {
	case validityFault(chain[0], now) != nil:
		return ChainVerdict{Fault: validityFault(chain[0], now)}
	case errors.As(err, new(x509.HostnameError)):
		return ChainVerdict{Fault: NameFault(chain[0], host)}
	case errors.As(err, &invalid) && invalid.Reason == x509.IncompatibleUsage:
		return ChainVerdict{Fault: finding.New(finding.ServerCertificateWrongUsage)}
	}
	if fault := issuerFault(chain[0], candidates, now); fault != nil {
		return ChainVerdict{Fault: fault}
	}
	if errors.As(err, new(x509.UnknownAuthorityError)) || errors.As(err, new(x509.SystemRootsError)) {
		return ChainVerdict{Fault: finding.New(finding.ServerUntrusted)}
	}
	return ChainVerdict{Fault: finding.New(finding.ServerCertificateInvalid, describeError(err))}
}

// NameFault returns a finding if a certificate does not cover a host. Otherwise it returns nil.
func NameFault(certificate *x509.Certificate, host string) *finding.Finding {
	if certificate.VerifyHostname(host) == nil {
		return nil
	}
	if names := alternativeNames(certificate); len(names) > 0 {
		return finding.New(finding.ServerNameMismatch, host, text.Clip(text.List(names), maxErrorLength))
	}
	return finding.New(finding.OnlyCommonName, host)
}

func validityFault(certificate *x509.Certificate, now time.Time) *finding.Finding {
	switch {
	case now.After(certificate.NotAfter):
		return finding.New(finding.ServerCertificateExpired, FormatTime(certificate.NotAfter))
	case now.Before(certificate.NotBefore):
		return finding.New(finding.ServerCertificateNotYetValid, FormatTime(certificate.NotBefore))
	}
	return nil
}

// issuerFault follows the issuers up from a certificate, and explains the first issuer that is present and yet not valid for
// it. x509.Certificate.Verify reports most such faults as an unknown authority, and does not expose the cause.
func issuerFault(child *x509.Certificate, candidates []*x509.Certificate, now time.Time) *finding.Finding {
	for checks := 0; ; {
		var fault *finding.Finding
		var sound *x509.Certificate
		for _, parent := range candidates {
			if !bytes.Equal(parent.RawSubject, child.RawIssuer) || parent.Equal(child) {
				continue
			}
			checks++
			if checks > maxSignatureChecks {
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

// mayHaveSigned reports whether parent may have signed child. It rules out a CA that only has the issuer's name, as after a
// rotation.
func mayHaveSigned(parent, child *x509.Certificate) bool {
	err := parent.CheckSignature(child.SignatureAlgorithm, child.RawTBSCertificate, child.Signature)
	return err == nil || !usableKey(parent) || errors.As(err, new(x509.InsecureAlgorithmError))
}

// Signed reports whether parent's key signed child. It does not check the validity of either certificate.
func Signed(parent, child *x509.Certificate) bool {
	return bytes.Equal(parent.RawSubject, child.RawIssuer) &&
		parent.CheckSignature(child.SignatureAlgorithm, child.RawTBSCertificate, child.Signature) == nil
}

func linkFault(child, parent *x509.Certificate, now time.Time) *finding.Finding {
	issuer := nameOf(parent.Subject)
	switch err := child.CheckSignatureFrom(parent); {
	case now.After(parent.NotAfter):
		return finding.New(finding.IssuerExpired, issuer, FormatTime(parent.NotAfter))
	case now.Before(parent.NotBefore):
		return finding.New(finding.IssuerNotYetValid, issuer, FormatTime(parent.NotBefore))
	case err == nil:
		return nil
	case !usableKey(parent):
		return finding.New(finding.IssuerKeyRejected, issuer, describeError(err))
	case errors.As(err, new(x509.InsecureAlgorithmError)):
		return finding.New(finding.ServerCertificateWeakSignature, issuer, child.SignatureAlgorithm)
	}
	return finding.New(finding.ServerIssuerInvalid, issuer)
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
