package bundle

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/text"
)

// maxScanned is the size up to which scanning a set is cheaper than indexing it.
const maxScanned = 8

// Set is a list of certificates without duplicates. Its methods keep the order, leave the receiver alone,
// and take linear time.
type Set []Certificate

// Has reports whether the set holds the certificate.
func (s Set) Has(certificate Certificate) bool {
	return slices.ContainsFunc(s, func(c Certificate) bool { return c.Fingerprint == certificate.Fingerprint })
}

// Equal reports whether both sets hold the same certificates in the same order.
func (s Set) Equal(other Set) bool {
	return slices.EqualFunc(s, other, func(a, b Certificate) bool { return a.Fingerprint == b.Fingerprint })
}

// Union returns the set, followed by the certificates of other that the set lacks.
func (s Set) Union(other Set) Set {
	return slices.Concat(s, other.Without(s))
}

// Without returns the certificates that other does not hold.
func (s Set) Without(other Set) Set {
	// The sets that are compared nearly always end in the same certificates, the source's.
	for len(s) > 0 && len(other) > 0 && s[len(s)-1].Fingerprint == other[len(other)-1].Fingerprint {
		s, other = s[:len(s)-1], other[:len(other)-1]
	}
	if len(other) == 0 {
		return slices.Clone(s)
	}
	if min(len(s), len(other)) <= maxScanned {
		return s.except(other.Has)
	}
	index := make(map[Fingerprint]bool, len(other))
	for _, c := range other {
		index[c.Fingerprint] = true
	}
	return s.except(func(c Certificate) bool { return index[c.Fingerprint] })
}

// except returns a new set without the certificates that match. A small result does not keep a large array alive.
func (s Set) except(match func(Certificate) bool) (rest Set) {
	for _, c := range s {
		if !match(c) {
			rest = append(rest, c)
		}
	}
	return rest
}

// distinct removes the repeated certificates from a list.
func distinct(list []Certificate) Set {
	seen := make(map[Fingerprint]bool, len(list))
	return slices.DeleteFunc(list, func(c Certificate) bool {
		repeated := seen[c.Fingerprint]
		seen[c.Fingerprint] = true
		return repeated
	})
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

// PEM encodes the certificates afresh, so the result has no comment, key or other data that the input had beside them.
func (s Set) PEM() []byte {
	var encoded bytes.Buffer
	encoded.Grow(s.PEMSize())
	for _, c := range s {
		_ = pem.Encode(&encoded, &pem.Block{Type: certificateBlock, Bytes: c.DER}) // Only headers can be refused.
	}
	return encoded.Bytes()
}

// PEMSize returns the length of what PEM returns, without encoding anything.
func (s Set) PEMSize() (size int) {
	const markers, lineLength = len("-----BEGIN CERTIFICATE-----\n-----END CERTIFICATE-----\n"), 64
	for _, c := range s {
		digits := base64.StdEncoding.EncodedLen(len(c.DER))
		size += markers + digits + (digits+lineLength-1)/lineLength
	}
	return size
}

// Describe names the first few certificates, and counts the rest. The result is safe to print.
func (s Set) Describe() string {
	names := make([]string, len(s))
	for i, c := range s[:min(len(s), text.MaxListed)] {
		names[i] = fmt.Sprintf("%s (%s)", text.Printable(text.Clip(c.Subject, maxSubjectLength)), c.Fingerprint)
	}
	return text.List(names)
}
