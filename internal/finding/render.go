package finding

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/sources"
)

// maxDetailLength is the most that a finding quotes of another program's error.
const maxDetailLength = 300

// escape makes text safe to print. It escapes the characters that a terminal would act on, and replaces backquotes, which
// mark a command.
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

// noun names the endpoint in a sentence that follows the endpoint's full name.
func (e Endpoint) noun() string {
	if e.Pod == "" {
		return "The server"
	}
	return "The Pod"
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// String returns the command quoted for a shell, on one line and with no backquote in it.
func (c Command) String() string {
	words := make([]string, len(c))
	for i, arg := range c {
		switch {
		case plainWord.MatchString(arg):
			words[i] = arg
		case escape(arg) == arg:
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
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
	if f.Hint.Command != nil {
		sentences = append(sentences, escape(f.Hint.Purpose)+": `"+f.Hint.Command.String()+"`")
	}
	for _, sentence := range f.DeployerAdvice {
		sentences = append(sentences, escape(sentence))
	}
	return strings.Join(sentences, ". ")
}

// render fills in a wording. server names the endpoint, and secret is empty for a certificate that the endpoint presents.
func (s statement) render(server, secret string) string {
	presented := server + " presents a certificate that"
	if secret != "" {
		presented = "The serving certificate in " + secret
	}
	return strings.NewReplacer(append([]string{"{server}", server, "{presented}", presented}, s.args...)...).Replace(s.wording)
}

// Sentence returns the finding's cause in words. The result is not escaped.
func (f *Finding) Sentence() string {
	return f.SentenceAbout(f.Endpoint.String())
}

// SentenceAbout returns the finding's sentence with another subject in place of the endpoint.
func (f *Finding) SentenceAbout(subject string) string {
	return f.render(subject, f.Secret)
}

// supportingSentences returns the evidence and the consequences of findings that share a cause. It quotes only the first
// finding's error.
func supportingSentences(findings ...*Finding) (evidence, consequences []string) {
	var symptoms []string
	for _, f := range findings {
		consequences = appendNew(consequences, f.Consequences...)
		for _, symptom := range f.symptoms {
			symptoms = appendNew(symptoms, symptom.render(f.Endpoint.noun(), f.Secret))
		}
	}
	evidence = appendNew(symptoms, findings[0].Evidence...)
	if detail := findings[0].Detail; detail != "" {
		evidence = append(evidence, "The error is: "+text.ClipMiddle(detail, maxDetailLength))
	}
	return evidence, consequences
}

// entriesSuffix names webhooks at the end of a sentence. It returns "" for no webhooks.
func entriesSuffix(entries []string) string {
	switch len(entries) {
	case 0:
		return ""
	case 1:
		return " [webhook " + entries[0] + "]"
	}
	return " [webhooks " + text.List(entries) + "]"
}

// Refusal returns the finding in the form that the public API and the JSON use. It returns nil for a nil finding.
func (f *Finding) Refusal() *sources.Refusal {
	if f == nil {
		return nil
	}
	evidence, consequences := supportingSentences(f)
	cause := strings.Join(slices.Concat([]string{f.Sentence()}, evidence, consequences), ". ") + entriesSuffix(f.Entries)
	return &sources.Refusal{Reason: f.Reason, CauseID: string(f.Cause), Cause: escape(cause), Fix: f.Fix.String()}
}

// String returns the finding on one line, for an Event or a log.
func (f *Finding) String() string {
	if f == nil {
		return "<nil>"
	}
	return f.Refusal().Error()
}
