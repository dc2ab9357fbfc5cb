// Package bundle turns certificates into PEM bundles. It parses PEM, merges a source's certificates into those that a field
// already holds, and decides when a retired certificate is removed.
//
// It is the lowest layer: the sources parse their data with it, and the plan merges with it. It knows nothing of Kubernetes,
// and it keeps nothing but certificates, so a private key cannot pass through it.
package bundle

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"time"

	"github.com/pkg/errors"
)

const (
	certificateBlock = "CERTIFICATE"
	maxSubjectLength = 60
)

// Certificate is an X.509 certificate that is known to be well formed.
type Certificate struct {
	DER         []byte
	Fingerprint Fingerprint
	Subject     string
	NotBefore   time.Time
	NotAfter    time.Time
	// KeyFingerprint is the fingerprint of the public key. A renewed certificate may have the same key.
	KeyFingerprint Fingerprint
}

// newCertificate accepts what Go's TLS client accepts.
func newCertificate(der []byte) (Certificate, error) {
	parsed, err := x509.ParseCertificate(der)
	if err != nil {
		return Certificate{}, errors.WithStack(err)
	}
	return Certificate{
		DER: der, Fingerprint: FingerprintOf(der), KeyFingerprint: FingerprintOf(parsed.RawSubjectPublicKeyInfo),
		Subject: parsed.Subject.String(), NotBefore: parsed.NotBefore, NotAfter: parsed.NotAfter,
	}, nil
}

// certificateOutline is the ASN.1 outline of a certificate (RFC 5280, section 4.1).
type certificateOutline struct {
	Signed struct {
		Version   int `asn1:"optional,explicit,tag:0"`
		Serial    asn1.RawValue
		Algorithm pkix.AlgorithmIdentifier
		Issuer    pkix.RDNSequence
		Validity  struct{ NotBefore, NotAfter time.Time }
		Subject   pkix.RDNSequence
		PublicKey asn1.RawValue
	}
	Algorithm pkix.AlgorithmIdentifier
	Signature asn1.BitString
}

// wellFormedCertificate accepts anything that has the structure of a certificate. An API server that was built with an older
// Go may trust a certificate that this Go rejects, such as one with a negative serial number.
func wellFormedCertificate(der []byte) (Certificate, bool) {
	var parsed certificateOutline
	if rest, err := asn1.Unmarshal(der, &parsed); err != nil || len(rest) > 0 {
		return Certificate{}, false
	}
	var subject pkix.Name
	subject.FillFromRDNSequence(&parsed.Signed.Subject)
	validity := parsed.Signed.Validity
	return Certificate{
		DER: der, Fingerprint: FingerprintOf(der), KeyFingerprint: FingerprintOf(parsed.Signed.PublicKey.FullBytes),
		Subject: subject.String(), NotBefore: validity.NotBefore, NotAfter: validity.NotAfter,
	}, true
}

// PublicKey returns the DER encoding of the certificate's public key, or nil if the certificate is malformed.
func (c Certificate) PublicKey() []byte {
	var parsed certificateOutline
	if _, err := asn1.Unmarshal(c.DER, &parsed); err != nil {
		return nil
	}
	return parsed.Signed.PublicKey.FullBytes
}

// Expired reports whether the certificate's validity has ended by now.
func (c Certificate) Expired(now time.Time) bool {
	return !now.Before(c.NotAfter)
}
