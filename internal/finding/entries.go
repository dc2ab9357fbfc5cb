package finding

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/cainjector/cainjector/internal/text"
)

// entriesSuffix matches what InEntries adds to a cause.
var entriesSuffix = regexp.MustCompile(` \[(webhooks? [^\]]+)\]$`)

// InEntries returns a copy of a finding that ends by naming the entries of a webhook configuration that it is about.
func InEntries(f *Finding, entries []string) *Finding {
	if f == nil || len(entries) == 0 {
		return f
	}
	noun := "webhooks"
	if len(entries) == 1 {
		noun = "webhook"
	}
	return &Finding{Reason: f.Reason, Cause: fmt.Sprintf("%s [%s %s]", f.Cause, noun, text.Printable(text.List(entries))), Fix: f.Fix}
}

// CutEntries takes a cause apart into what it says and the entries that it names, as in "webhook a.example.com".
func CutEntries(cause string) (rest, entries string) {
	if match := entriesSuffix.FindStringSubmatch(cause); match != nil {
		return strings.TrimSuffix(cause, match[0]), match[1]
	}
	return cause, ""
}

// AddSentence returns a copy of a finding with one more sentence in its cause, before the entries that it names.
func AddSentence(f *Finding, sentence string) *Finding {
	rest, _ := CutEntries(f.Cause)
	return &Finding{Reason: f.Reason, Cause: rest + ". " + sentence + strings.TrimPrefix(f.Cause, rest), Fix: f.Fix}
}
