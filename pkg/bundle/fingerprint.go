package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/pkg/errors"
)

// Fingerprint is the SHA-256 digest of the DER encoding of a certificate or of its public key, in lower-case hexadecimal.
type Fingerprint string

// FingerprintOf returns the fingerprint of a certificate's DER encoding.
func FingerprintOf(der []byte) Fingerprint {
	digest := sha256.Sum256(der)
	return Fingerprint(hex.EncodeToString(digest[:]))
}

// ParseFingerprint reads a SHA-256 fingerprint in upper or lower case, with or without colons and the label that openssl
// prints before it. The error does not quote the text.
func ParseFingerprint(text string) (Fingerprint, error) {
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "sha256 fingerprint=")
	digits = strings.ReplaceAll(digits, ":", "")
	switch {
	case strings.HasPrefix(digits, "sha1 fingerprint="):
		return "", errors.New("this is a SHA-1 fingerprint; give openssl the option -sha256")
	case strings.Trim(digits, "0123456789abcdef") != "":
		return "", errors.New("a SHA-256 fingerprint has only hexadecimal digits and colons")
	case len(digits) != hex.EncodedLen(sha256.Size):
		return "", errors.Errorf("a SHA-256 fingerprint has %d hexadecimal digits, and this has %d", hex.EncodedLen(sha256.Size), len(digits))
	}
	return Fingerprint(digits), nil
}
