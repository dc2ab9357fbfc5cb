package text

import "regexp"

// Redacted stands for what must not be shown.
const Redacted = "[redacted]"

// credentials match the usual ways to write a password or a token. The first group of each is kept, and so is the second.
var credentials = []*regexp.Regexp{
	// A password in a URL, or in an address that has no scheme. The tag before an image's digest is no password.
	regexp.MustCompile(`(://[^\s:/@]*:)(?:[^\s/]*|[^\d\s]\S*)(@)`),
	regexp.MustCompile(`((?:^|[\s"'=])[\w.%-]+:)[^\s/@]+(@(?:[^s\s]|s[^h]|sh[^a]))`),
	regexp.MustCompile(`(?i)(\bbearer\s+)[\w.~+/=-]{8,}`),
	regexp.MustCompile(`(?i)(authorization[\\"']*\s*[:=][\s\\"'\[]*(?:basic|token)\s+)[\w.~+/=-]+`),
	regexp.MustCompile(`()\beyJ[\w-]+\.[\w-]+\.[\w-]*`), // A JSON Web Token.
	// A setting. In prose, "secret: " and "token: " are followed by an error, so a value must be quoted there or have a digit.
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
