package finding

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/sources"
)

// maxDetailLength bounds what is repeated of another program's error.
const maxDetailLength = 300

// escape makes text safe to show. A terminal acts on none of it, and none of it is in the backquotes that mark a command.
func escape(sentence string) string {
	return text.Printable(strings.ReplaceAll(sentence, "`", "'"))
}

// String names the endpoint as the subject of a sentence.
func (e Endpoint) String() string {
	if e.Pod == "" {
		return "The server at " + e.Address
	}
	return "Pod " + e.Pod + " at " + e.Address
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// String returns the command as a shell takes it, on one line and with no backquote in it.
func (c Command) String() string {
	words := make([]string, len(c))
	for i, arg := range c {
		switch {
		case plainWord.MatchString(arg):
			words[i] = arg
		case escape(arg) == arg && !strings.Contains(arg, "'"):
			words[i] = "'" + arg + "'"
		default:
			words[i] = quoteBytes(arg)
		}
	}
	return strings.Join(words, " ")
}

// quoteBytes returns a word in the shell's $'…' form, which can hold any byte.
func quoteBytes(arg string) string {
	word := []byte("$'")
	for _, b := range []byte(arg) {
		if b < ' ' || b > '~' || strings.ContainsRune("'`\\", rune(b)) {
			word = fmt.Appendf(word, `\%03o`, b)
		} else {
			word = append(word, b)
		}
	}
	return string(word) + "'"
}

// String returns the fix on one line, with each command in backquotes.
func (f Fix) String() string {
	commands := make([]string, len(f.Commands))
	for i, command := range f.Commands {
		commands[i] = "`" + command.String() + "`"
	}
	sentences := []string{escape(f.Text)}
	if len(commands) > 0 {
		sentences[0] += ": " + strings.Join(commands, ", then ")
	}
	for _, sentence := range f.Lasting {
		sentences = append(sentences, escape(sentence))
	}
	return strings.Join(sentences, ". ")
}

// sentence returns the cause with its subject.
func (f *Finding) sentence() string {
	if f.Endpoint == (Endpoint{}) {
		return f.Cause
	}
	return f.Endpoint.String() + " " + f.Cause
}

// support returns the sentences that follow the cause.
func (f *Finding) support() []string {
	sentences := slices.Clone(f.Evidence)
	if f.Detail != "" {
		sentences = append(sentences, "The error is: "+text.ClipMiddle(f.Detail, maxDetailLength))
	}
	if f.Consequence != "" {
		sentences = append(sentences, f.Consequence)
	}
	return sentences
}

// entriesSuffix names entries at the end of a sentence, or is empty for none.
func entriesSuffix(entries []string) string {
	switch len(entries) {
	case 0:
		return ""
	case 1:
		return " [webhook " + entries[0] + "]"
	}
	return " [webhooks " + text.List(entries) + "]"
}

// Refusal returns the finding as the public API and the JSON have it, or nil for nil.
func (f *Finding) Refusal() *sources.Refusal {
	if f == nil {
		return nil
	}
	cause := strings.Join(append([]string{f.sentence()}, f.support()...), ". ") + entriesSuffix(f.Entries)
	return &sources.Refusal{Reason: f.Reason, Cause: escape(cause), Fix: f.Fix.String()}
}

// String returns the finding on one line, for an Event or a log.
func (f *Finding) String() string {
	if f == nil {
		return "<nil>"
	}
	return f.Refusal().Error()
}
