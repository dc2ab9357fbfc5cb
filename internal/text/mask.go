package text

import "regexp"

// Redacted replaces text that must not be shown.
const Redacted = "[redacted]"

// credentials match the usual ways to write a password or a token. Mask keeps the first and the second group of each match,
// and replaces the rest.
var credentials = []*regexp.Regexp{
	// A password in a URL, or in an address that has no scheme. The second pattern skips the tag in IMAGE:TAG@sha256:DIGEST.
	regexp.MustCompile(`(://[^\s:/@]*:)(?:[^\s/]*|[^\d\s]\S*)(@)`),
	regexp.MustCompile(`((?:^|[\s"'=])[\w.%-]+:)[^\s/@]+(@(?:[^s\s]|s[^h]|sh[^a]))`),
	regexp.MustCompile(`(?i)(\bbearer\s+)[\w.~+/=-]{8,}`),
	regexp.MustCompile(`(?i)(authorization[\\"']*\s*[:=][\s\\"'\[]*(?:basic|token)\s+)[\w.~+/=-]+`),
	regexp.MustCompile(`()\beyJ[\w-]+\.[\w-]+\.[\w-]*`), // A JSON Web Token.
	// A key and its value. In an error message, "secret: " and "token: " are followed by prose, so a value after them counts
	// only if it is quoted or has a digit.
	regexp.MustCompile(`(?i)(` + sensitiveKey + `[\\"']*\s*[:=]\s*\\*["'])[^"'\\]+`),
	regexp.MustCompile(`(?i)(` + sensitiveKey + `=|passw(?:or)?d:\s*|--(?:password|token)\s+)[^\s"'\\&]+`),
	regexp.MustCompile(`(?i)((?:token|api[-_]?key):\s*)[\w.~+/=-]*\d[\w.~+/=-]{3,}`),
}

const sensitiveKey = `(?:passw(?:or)?d|pwd|token|secret|(?:api|access|secret)[-_]?key)`

// Mask hides the passwords and tokens in a line that another program wrote, or in an address.
func Mask(value string) string {
	for _, pattern := range credentials {
		value = pattern.ReplaceAllString(value, "${1}"+Redacted+"${2}")
	}
	return value
}
