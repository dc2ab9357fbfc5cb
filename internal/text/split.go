package text

import (
	"regexp"
	"strings"
	"unicode"
)

// opensslLabel comes before a fingerprint that openssl prints. Its space does not separate two items.
var opensslLabel = regexp.MustCompile(`(?i)sha256 fingerprint=`)

// SplitList reads an annotation whose items are separated by commas or white space.
func SplitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// SplitFingerprints reads a list into which the output of openssl may have been pasted.
func SplitFingerprints(list string) []string {
	return SplitList(opensslLabel.ReplaceAllString(list, " "))
}
