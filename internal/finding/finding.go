// Package finding holds what cainjector has to say of a target: the finding, every reason that one can have, and the
// renderer that makes text of it. The fields of a finding hold text from the cluster as it is, and only the renderer escapes it.
package finding

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/deployer"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Finding is one thing that is wrong with a target, or worth knowing about it. Its sentences have no final full stop.
// It is never changed once it has been returned.
type Finding struct {
	Reason Reason
	// Endpoint is zero unless the finding is about one.
	Endpoint Endpoint
	// Entries are those of a webhook configuration that it is about.
	Entries []string
	// Cause is one sentence. If there is an Endpoint, that is its subject, as in "does not answer".
	Cause string
	// Evidence has a short sentence on each thing that was seen.
	Evidence []string
	// Detail is another program's error. It differs from one attempt to the next, so findings are compared without it.
	Detail string
	// Consequence says what becomes of requests.
	Consequence string
	Fix         Fix
	// BlockedBy names the entry of another webhook whose failure causes this one.
	BlockedBy string
	// Rights are those whose lack kept something from being checked, as in "get pods/proxy".
	Rights []string
}

// Endpoint is an address that gets calls. Pod is NAMESPACE/NAME, or empty.
type Endpoint struct {
	Pod, Address string
}

// Fix says what a person can do, and has the commands that do it, in order.
type Fix struct {
	Text     string
	Commands []Command
	// Lasting has a sentence on each change that a tool would undo, and where to make it instead.
	Lasting []string
}

// Command is a program and its arguments.
type Command []string

// Kubectl returns a command. An argument that begins with text from the cluster must have been validated, or it could be a flag.
func Kubectl(args ...string) Command {
	return append(Command{"kubectl"}, args...)
}

// NewFix returns a fix.
func NewFix(text string, commands ...Command) Fix {
	return Fix{Text: text, Commands: commands}
}

// Then returns the fix that is f followed by another. Either may be zero.
func (f Fix) Then(next Fix) Fix {
	if f.Text != "" && next.Text != "" {
		f.Text += ". "
	}
	return Fix{Text: f.Text + next.Text, Commands: slices.Concat(f.Commands, next.Commands), Lasting: slices.Concat(f.Lasting, next.Lasting)}
}

// AlsoIn returns the fix with the advice of whatever deploys an object that it changes.
func (f Fix) AlsoIn(d deployer.Deployer, object, change string) Fix {
	if advice := d.Advice(object, change); advice != "" {
		f.Lasting = append(slices.Clip(f.Lasting), advice)
	}
	return f
}

// New returns a finding with a formatted cause.
func New(reason Reason, format string, args ...any) *Finding {
	return &Finding{Reason: reason, Cause: fmt.Sprintf(format, args...)}
}

// FromError returns the finding for a source's refusal, or nil for any other error.
func FromError(err error) *Finding {
	refusal := sources.AsRefusal(err)
	if refusal == nil {
		return nil
	}
	f := &Finding{Reason: refusal.Reason, Cause: refusal.Cause, Fix: Fix{Text: refusal.Fix}}
	var fixable interface{ Command() []string }
	if errors.As(err, &fixable) {
		f.Fix.Commands = []Command{fixable.Command()}
	}
	return f
}

// with returns a changed copy, or nil for nil.
func (f *Finding) with(change func(*Finding)) *Finding {
	if f == nil {
		return nil
	}
	changed := *f
	change(&changed)
	return &changed
}

// WithFix returns a copy whose fix is a formatted sentence.
func (f *Finding) WithFix(format string, args ...any) *Finding {
	return f.FixedBy(Fix{Text: fmt.Sprintf(format, args...)})
}

// FixedBy returns a copy that has another fix.
func (f *Finding) FixedBy(fix Fix) *Finding {
	return f.with(func(f *Finding) { f.Fix = fix })
}

// WithEvidence returns a copy that has more evidence.
func (f *Finding) WithEvidence(sentences ...string) *Finding {
	return f.with(func(f *Finding) { f.Evidence = slices.Concat(f.Evidence, sentences) })
}

// WithDetail returns a copy that quotes an error.
func (f *Finding) WithDetail(detail string) *Finding {
	return f.with(func(f *Finding) { f.Detail = detail })
}

// WithConsequence returns a copy that says what becomes of requests.
func (f *Finding) WithConsequence(consequence string) *Finding {
	return f.with(func(f *Finding) { f.Consequence = consequence })
}

// Lacking returns a copy that names rights which are missing.
func (f *Finding) Lacking(rights ...string) *Finding {
	return f.with(func(f *Finding) { f.Rights = slices.Concat(f.Rights, rights) })
}

// Behind returns a copy that names the entry whose failure causes it.
func (f *Finding) Behind(entry string) *Finding {
	return f.with(func(f *Finding) { f.BlockedBy = entry })
}

// WithReason returns a copy that has another reason.
func (f *Finding) WithReason(reason Reason) *Finding {
	return f.with(func(f *Finding) { f.Reason = reason })
}

// At returns a copy that is about an endpoint.
func (f *Finding) At(endpoint Endpoint) *Finding {
	return f.with(func(f *Finding) { f.Endpoint = endpoint })
}

// In returns a copy that is about some entries of a webhook configuration.
func (f *Finding) In(entries []string) *Finding {
	return f.with(func(f *Finding) { f.Entries = entries })
}

// Because returns a copy that has a deeper cause. The present one becomes the first of its evidence.
func (f *Finding) Because(cause string) *Finding {
	return f.with(func(f *Finding) {
		symptom := f.Cause
		if f.Endpoint != (Endpoint{}) {
			symptom = "It " + symptom
		}
		f.Cause, f.Evidence = cause, slices.Concat([]string{symptom}, f.Evidence)
	})
}

// Is reports whether there is a finding, and it has one of the reasons.
func (f *Finding) Is(reasons ...Reason) bool {
	return f != nil && slices.Contains(reasons, f.Reason)
}

// ID is equal for two findings that differ at most in their Detail.
type ID string

// ID returns "" for nil.
func (f *Finding) ID() ID {
	if f == nil {
		return ""
	}
	return ID(fmt.Sprintf("%q", []any{f.Reason, f.Endpoint, f.Entries, f.Cause, f.Evidence, f.Consequence, f.Fix}))
}
