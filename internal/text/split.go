package text

import (
	"regexp"
	"strings"
	"unicode"
)

// opensslLabel matches the label that openssl prints before a fingerprint. It is removed before splitting, because it
// contains a space.
var opensslLabel = regexp.MustCompile(`(?i)sha256 fingerprint=`)

// SplitList reads an annotation whose items are separated by commas or white space.
func SplitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// SplitFingerprints splits a list of fingerprints, which may have been pasted from the output of openssl.
func SplitFingerprints(list string) []string {
	return SplitList(opensslLabel.ReplaceAllString(list, " "))
}
