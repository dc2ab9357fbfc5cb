// Package text splits lists that users wrote, and makes text from users and from the cluster safe to print. Every package
// that words a message uses it.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const (
	maxQuoted = 100
	pemMark   = "-----BEGIN"
	// MaxListed is how many items List names.
	MaxListed = 5
)

// Quote returns a short, escaped form of a value. It does not repeat a pasted PEM block, which may be a private key. Nor
// does it repeat a value that is too long to be a name, which may be a private key in base64.
func Quote(value string) string {
	switch {
	case IsQuotable(value):
		return strconv.Quote(value)
	case strings.Contains(value, pemMark):
		return "PEM data"
	}
	return fmt.Sprintf("a text of %d bytes", len(value))
}

// IsQuotable reports whether Quote repeats a value.
func IsQuotable(value string) bool {
	return !strings.Contains(value, pemMark) && len(value) <= maxQuoted
}

// Printable escapes whatever a terminal would act on instead of showing.
func Printable(value string) string {
	var printable strings.Builder
	for _, r := range value {
		if unicode.IsPrint(r) {
			printable.WriteRune(r)
		} else {
			printable.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return printable.String()
}

// Clip returns the first limit characters of a value. It masks credentials before it clips, since Mask may not recognise
// part of a credential.
func Clip(value string, limit int) string {
	value = Mask(value)
	if runes := []rune(value); len(runes) > limit {
		value = string(runes[:limit]) + "..."
	}
	return value
}

// ClipMiddle shortens a value by cutting out its middle. It suits a network error, whose cause is at the end.
func ClipMiddle(value string, limit int) string {
	value = Mask(value)
	if runes := []rune(value); len(runes) > limit {
		value = string(runes[:limit/5]) + " ... " + string(runes[len(runes)-limit*4/5:])
	}
	return value
}

// List joins the first few items and counts the rest.
func List(items []string) string {
	if len(items) <= MaxListed {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:MaxListed], ", "), len(items)-MaxListed)
}

// QuoteList is like List, but quotes each name.
func QuoteList(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return List(quoted)
}

// Count returns a number and its noun, such as "1 block" or "2 blocks".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Bytes returns a size, such as "1,048,576 bytes". Sizes that are compared with a limit must not be rounded.
func Bytes(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits + " bytes"
}
