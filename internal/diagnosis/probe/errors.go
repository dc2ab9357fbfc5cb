package probe

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cainjector/cainjector/internal/target"
)

// ErrorKind classifies an error message by what it says has gone wrong.
type ErrorKind int

// The kinds of error.
const (
	// OtherError is about no webhook and no aggregated API, as far as its text shows.
	OtherError ErrorKind = iota
	// Mention is a text that is not a known error, and has the name of a Service, an API or a kind.
	Mention
	// Denial is a webhook's rejection of a request. The call itself has worked.
	Denial
	// CallFailure is a failed call to an admission webhook, and ConversionFailure is a failed call to a conversion webhook.
	CallFailure
	ConversionFailure
	// PatchFailure is a mutating webhook's patch that did not apply. Its text names no webhook.
	PatchFailure
	// ConditionFailure is a matchCondition that could not be evaluated. Its text quotes the expression.
	ConditionFailure
	// APIFailure is a request to an aggregated API that failed. Its text may not name the API.
	APIFailure
)

// CallError is a parsed error of the API server, kubectl or Helm.
type CallError struct {
	Kind ErrorKind
	// Name is the name by which the error refers to its target, in one of the forms of Target.Names. It may be empty.
	Name string
	// Text is the error, starting where it first refers to the target.
	Text string
	// Time is zero unless it is known when the error happened.
	Time time.Time
}

const groupVersion = `([a-z0-9.-]+\.[a-z0-9-]+/v\d\w*)`

// errorPatterns capture the target's name in their first group. If a pattern has a second group, that captures a kind, and
// the first group is the kind's API group. The patterns allow for quotes that a log has escaped.
var errorPatterns = []struct {
	kind    ErrorKind
	pattern *regexp.Regexp
}{
	{CallFailure, regexp.MustCompile(`failed calling webhook \\*"([a-z0-9.-]+)\\*"`)},
	{Denial, regexp.MustCompile(`admission webhook \\*"([a-z0-9.-]+)\\*"`)},
	{ConversionFailure, regexp.MustCompile(`conversion webhook for ([a-z0-9.-]+)/v\w+, Kind=(\w+)`)},
	{PatchFailure, regexp.MustCompile(`(?:\w+ operation does not apply|error in (?:add|remove|replace|move|copy|test) for path)()`)},
	{ConditionFailure, regexp.MustCompile(`(?s)expression '.*' resulted in error()`)},
	{APIFailure, regexp.MustCompile(`(?:server APIs: |resource list for |discovery: )` + groupVersion)},
	{APIFailure, regexp.MustCompile(`, ` + groupVersion + `: (?:the server|stale|received|an error)`)},
	{APIFailure, regexp.MustCompile(`the server is currently unable to handle the request \(\w+ \w+\.([a-z0-9.-]+)`)},
}

// mentionPatterns are tried only on a text that has no known error, since targets other than the failing target may call the
// same Service.
var mentionPatterns = []*regexp.Regexp{
	regexp.MustCompile(`\b([a-z0-9-]+\.[a-z0-9-]+\.svc)\b`),
	regexp.MustCompile(`^` + groupVersion + `(?::|$)`),
	regexp.MustCompile(`^([a-z0-9.-]+)/v\w+, Kind=(\w+)`),
}

// ParseErrors returns the errors in a message, in the order in which they appear.
func ParseErrors(message string) (found []CallError) {
	add := func(kind ErrorKind, pattern *regexp.Regexp) {
		for _, at := range pattern.FindAllStringSubmatchIndex(message, -1) {
			e := CallError{Kind: kind, Name: message[at[2]:at[3]], Text: message[at[0]:]}
			if len(at) > 4 {
				e.Name = schema.GroupKind{Group: e.Name, Kind: message[at[4]:at[5]]}.String()
			}
			found = append(found, e)
		}
	}
	for _, known := range errorPatterns {
		add(known.kind, known.pattern)
	}
	switch {
	case len(found) > 0:
	case strings.Contains(message, "Metrics API not available"): // From kubectl top.
		return []CallError{{Kind: APIFailure, Name: "metrics.k8s.io", Text: message}}
	case strings.Contains(message, "the server is currently unable to handle the request"):
		return []CallError{{Kind: APIFailure, Text: message}}
	default:
		for _, pattern := range mentionPatterns {
			add(Mention, pattern)
		}
	}
	slices.SortStableFunc(found, func(a, b CallError) int { return cmp.Compare(len(b.Text), len(a.Text)) })
	return found
}

// ParseError returns the first error in a message. Any later error is a quotation within the first, as in a denial that
// quotes another error.
func ParseError(message string) CallError {
	if found := ParseErrors(message); len(found) > 0 && found[0].Kind != Mention {
		return found[0]
	}
	return CallError{Text: message}
}

// WebhookInError returns the name of the webhook that an error of the API server blames, or "".
func WebhookInError(message string) string {
	if e := ParseError(message); e.Kind == CallFailure || e.Kind == Denial {
		return e.Name
	}
	return ""
}

// IsFailure reports whether the error says that something is wrong with a target.
func (e CallError) IsFailure() bool {
	return e.Kind > Denial
}

// IsAbout reports whether the error can be about a field of a target.
func (e CallError) IsAbout(t *target.Target, f target.Field) bool {
	switch {
	case e.Kind == CallFailure || e.Kind == Denial:
		return f.Entry() == e.Name
	case e.Kind == PatchFailure:
		return f.Webhook != nil && f.Webhook.Mutating
	case e.Kind == ConditionFailure:
		return f.Webhook != nil && slices.ContainsFunc(f.Webhook.MatchConditions, func(c admissionv1.MatchCondition) bool {
			return strings.Contains(layout.ReplaceAllString(e.Text, ""), layout.ReplaceAllString("'"+c.Expression+"' resulted in error", ""))
		})
	case e.Kind == APIFailure && e.Name == "":
		return t.Kind.Name() == target.KindAPIService && f.HasServer()
	}
	return slices.Contains(t.Names(), e.Name)
}

var (
	// layout matches the white space and the escapes in which a log's copy of an expression may differ from the expression.
	layout = regexp.MustCompile(`\\n|[\s\\]`)
	// postError captures the host that the API server called, and the error of its HTTP client.
	postError    = regexp.MustCompile(`Post \\*"?https://([^/\s]+)\S* (.*)`)
	dialledError = regexp.MustCompile(`(?:dial tcp|dialing) (\S+:\d+)`)
	// checkableError matches the errors that are about the Service or the certificate.
	checkableError = regexp.MustCompile(`x509: |no endpoints available|service \\*".*" not found|no service port|unable to load root`)
)

// IsCheckable reports whether our own checks can see the error's cause, without a real call.
func (e CallError) IsCheckable() bool {
	return checkableError.MatchString(e.Text)
}

// Outcome returns the outcome of the API server's request to the webhook.
func (e CallError) Outcome() Outcome {
	switch post := postError.FindStringSubmatch(e.Text); {
	case e.IsCheckable():
		return Unrecognized
	case post != nil:
		return outcomeOf(post[2])
	case strings.HasSuffix(e.Text, "context deadline exceeded"):
		return Silent
	}
	return Answered
}

// Server returns the host and the port that the API server called, or "".
func (e CallError) Server() string {
	if post := postError.FindStringSubmatch(e.Text); post != nil {
		return post[1]
	}
	return ""
}

// Dialled returns the address to which the API server could not connect, or "".
func (e CallError) Dialled() string {
	if dialled := dialledError.FindStringSubmatch(e.Text); dialled != nil {
		return dialled[1]
	}
	return ""
}
