// Package bundle turns certificates into PEM bundles: it parses them, merges a
// source into what a field already holds, and decides when old ones leave.
// It knows nothing of Kubernetes, and it never retains anything but certificates.
package bundle

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/text"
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
}

// newCertificate accepts what Go's TLS client accepts.
func newCertificate(der []byte) (Certificate, error) {
	parsed, err := x509.ParseCertificate(der)
	if err != nil {
		return Certificate{}, errors.WithStack(err)
	}
	return Certificate{DER: der, Fingerprint: FingerprintOf(der), Subject: parsed.Subject.String(), NotBefore: parsed.NotBefore, NotAfter: parsed.NotAfter}, nil
}

// structure is the outline of a certificate (RFC 5280, section 4.1).
type structure struct {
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

// wellFormedCertificate accepts anything that has the structure of a certificate.
// An API server that was built with an older Go may trust one that this Go rejects, for a negative serial number, say.
func wellFormedCertificate(der []byte) (Certificate, bool) {
	var parsed structure
	if rest, err := asn1.Unmarshal(der, &parsed); err != nil || len(rest) > 0 {
		return Certificate{}, false
	}
	var subject pkix.Name
	subject.FillFromRDNSequence(&parsed.Signed.Subject)
	validity := parsed.Signed.Validity
	return Certificate{DER: der, Fingerprint: FingerprintOf(der), Subject: subject.String(), NotBefore: validity.NotBefore, NotAfter: validity.NotAfter}, true
}

// PublicKey returns the DER encoding of the certificate's public key, or nil if it is not well formed.
func (c Certificate) PublicKey() []byte {
	var parsed structure
	if _, err := asn1.Unmarshal(c.DER, &parsed); err != nil {
		return nil
	}
	return parsed.Signed.PublicKey.FullBytes
}

// Expired reports whether the certificate's validity has ended by now.
func (c Certificate) Expired(now time.Time) bool {
	return !now.Before(c.NotAfter)
}

// Set is a list of certificates without duplicates. Its methods keep the order and leave the receiver alone.
type Set []Certificate

// Has reports whether the set holds the certificate.
func (s Set) Has(certificate Certificate) bool {
	return slices.ContainsFunc(s, func(c Certificate) bool { return c.Fingerprint == certificate.Fingerprint })
}

// Equal reports whether both hold the same certificates in the same order.
func (s Set) Equal(other Set) bool {
	return slices.EqualFunc(s, other, func(a, b Certificate) bool { return a.Fingerprint == b.Fingerprint })
}

// Union returns the set followed by those of other that it lacks.
func (s Set) Union(other Set) Set {
	return slices.Concat(s, other.Without(s))
}

// Without returns the certificates that other does not hold.
func (s Set) Without(other Set) Set {
	return slices.DeleteFunc(slices.Clone(s), other.Has)
}

// Unexpired returns the certificates whose validity has not ended by now.
func (s Set) Unexpired(now time.Time) Set {
	return slices.DeleteFunc(slices.Clone(s), func(c Certificate) bool { return c.Expired(now) })
}

// Expiry returns when the last certificate expires, or the zero time for an empty set.
func (s Set) Expiry() time.Time {
	var last time.Time
	for _, c := range s {
		if c.NotAfter.After(last) {
			last = c.NotAfter
		}
	}
	return last
}

// PEM encodes the set afresh, so that no byte that stood beside a certificate survives.
func (s Set) PEM() []byte {
	var encoded bytes.Buffer
	for _, c := range s {
		_ = pem.Encode(&encoded, &pem.Block{Type: certificateBlock, Bytes: c.DER}) // Only headers can be refused.
	}
	return encoded.Bytes()
}

// Describe names the first few certificates, and counts the rest. The result is safe to print.
func (s Set) Describe() string {
	names := make([]string, len(s))
	for i, c := range s {
		names[i] = fmt.Sprintf("%s (%s)", text.Clip(c.Subject, maxSubjectLength), c.Fingerprint)
	}
	return text.List(names)
}
