// Package finding holds what cainjector has to say of a target: the finding, every reason and cause with its wording, and
// the renderer that makes text of a finding. Its fields hold text from the cluster as it is, and only the renderer escapes that.
package finding

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cainjector/cainjector/internal/deployer"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Finding is one thing that is wrong with a target, or worth knowing about it. Its sentences have no final full stop.
// It is never changed once it has been returned.
type Finding struct {
	Reason Reason
	// Effect is the reason's, unless the circumstances give the finding another.
	Effect Effect
	statement
	// symptoms follow from the cause. They are what the finding said before a deeper cause was found, the deepest first.
	symptoms []statement
	// Endpoint is zero unless the finding is about one.
	Endpoint Endpoint
	// Secret is set if the certificate that the finding is about was read from there, and not presented by an endpoint.
	Secret string
	// Entries are those of a webhook configuration that it is about.
	Entries []string
	// Evidence has a short sentence on each thing that was seen.
	Evidence []string
	// hasSteps is true if the evidence is a chain of steps, from which none may be left out.
	hasSteps bool
	// Detail is another program's error.
	Detail string
	// Consequences say what becomes of the target's requests. They differ between targets that have one fault in common.
	Consequences []string
	// FailsAt is when calls will start to fail, if the finding foretells that.
	FailsAt time.Time
	Fix     Fix
	// BlockedBy names the entry of another webhook whose failure causes this one.
	BlockedBy string
	// Rights are those whose lack kept something from being checked.
	Rights []Right
}

// statement is a cause, and the arguments of its wording.
type statement struct {
	Cause Cause
	// args has each word in braces, followed by its value.
	args    []string
	wording string
}

// Endpoint is an address that gets calls. Pod is NAMESPACE/NAME, or empty.
type Endpoint struct {
	Pod, Address string
}

// parameter matches a word in braces.
var parameter = regexp.MustCompile(`\{[a-z]+\}`)

// Parameters returns the words in braces that New needs arguments for.
func (w Wording) Parameters() []string {
	return appendNew([]string{"{server}", "{presented}"}, parameter.FindAllString(w.Sentence+w.Fix, -1)...)[2:]
}

// New returns the finding for a cause or a reason, with the fix that is declared beside it.
func New[Name Reason | Cause](name Name, args ...any) *Finding {
	w := wordings[Cause(name)]
	f := &Finding{Reason: w.Reason, Effect: reasons[w.Reason].Effect, statement: statement{Cause: Cause(name), wording: w.Sentence}}
	for i, word := range w.Parameters() {
		f.args = append(f.args, word, fmt.Sprint(args[i]))
	}
	f.Fix.Text = strings.NewReplacer(f.args...).Replace(w.Fix)
	return f
}

// Quote returns a finding whose sentence was worded elsewhere.
func Quote(sentence string) *Finding {
	return &Finding{statement: statement{wording: "{text}", args: []string{"{text}", sentence}}}
}

// FromError returns the finding for a source's refusal, or nil for any other error.
func FromError(err error) *Finding {
	refusal := sources.AsRefusal(err)
	if refusal == nil {
		return nil
	}
	f := Quote(refusal.Cause).WithReason(refusal.Reason)
	f.Cause, f.Fix.Text = Cause(refusal.Reason), refusal.Fix
	if command := refusal.Command(); len(command) > 0 {
		f.Fix.Commands = []Command{command}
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

// WithSteps is WithEvidence for sentences that make sense only together, and in order.
func (f *Finding) WithSteps(sentences ...string) *Finding {
	return f.WithEvidence(sentences...).with(func(f *Finding) { f.hasSteps = true })
}

// WithDetail returns a copy that quotes an error.
func (f *Finding) WithDetail(detail string) *Finding {
	return f.with(func(f *Finding) { f.Detail = detail })
}

// WithConsequence returns a copy that says something more on what becomes of requests.
func (f *Finding) WithConsequence(sentences ...string) *Finding {
	return f.with(func(f *Finding) { f.Consequences = slices.Concat(f.Consequences, sentences) })
}

// WithOnlyConsequence returns a copy that has other consequences in place of those that it had.
func (f *Finding) WithOnlyConsequence(sentences ...string) *Finding {
	return f.with(func(f *Finding) { f.Consequences = sentences })
}

// WithCommands returns a copy whose fix has more commands.
func (f *Finding) WithCommands(commands ...Command) *Finding {
	return f.with(func(f *Finding) { f.Fix.Commands = slices.Concat(f.Fix.Commands, commands) })
}

// After returns a copy whose fix begins with another.
func (f *Finding) After(first Fix) *Finding {
	return f.with(func(f *Finding) { f.Fix = first.Then(f.Fix) })
}

// AlsoIn returns a copy whose fix has the advice of whatever deploys an object that the fix changes.
func (f *Finding) AlsoIn(d deployer.Deployer, object, change string) *Finding {
	return f.with(func(f *Finding) { f.Fix = f.Fix.AlsoIn(d, object, change) })
}

// Citing returns a copy that has the sentence of another finding as evidence.
func (f *Finding) Citing(other *Finding) *Finding {
	return f.WithEvidence(other.About("It"))
}

// Foretelling returns a copy that says when calls will start to fail.
func (f *Finding) Foretelling(failsAt time.Time) *Finding {
	return f.with(func(f *Finding) { f.FailsAt = failsAt })
}

// WithEffect returns a copy that has another effect than its reason has.
func (f *Finding) WithEffect(effect Effect) *Finding {
	return f.with(func(f *Finding) { f.Effect = effect })
}

// InSecret returns a copy that is about the certificate in a Secret.
func (f *Finding) InSecret(secret string) *Finding {
	return f.with(func(f *Finding) { f.Secret = secret })
}

// Lacking returns a copy that names rights which are missing.
func (f *Finding) Lacking(rights ...Right) *Finding {
	return f.with(func(f *Finding) { f.Rights = slices.Concat(f.Rights, rights) })
}

// Behind returns a copy that names the entry whose failure causes it.
func (f *Finding) Behind(entry string) *Finding {
	return f.with(func(f *Finding) { f.BlockedBy = entry })
}

// WithReason returns a copy that has another reason, and the effect of that.
func (f *Finding) WithReason(reason Reason) *Finding {
	return f.with(func(f *Finding) { f.Reason, f.Effect = reason, Lookup(reason).Effect })
}

// At returns a copy that is about an endpoint.
func (f *Finding) At(endpoint Endpoint) *Finding {
	return f.with(func(f *Finding) { f.Endpoint = endpoint })
}

// In returns a copy that is about some entries of a webhook configuration.
func (f *Finding) In(entries []string) *Finding {
	return f.with(func(f *Finding) { f.Entries = entries })
}

// Because returns a copy that has the evidence and the fix of a deeper finding. If that has a cause, the present one becomes a symptom.
func (f *Finding) Because(deeper *Finding) *Finding {
	return f.with(func(f *Finding) {
		if deeper.Cause != "" {
			f.symptoms, f.statement = slices.Concat(deeper.symptoms, []statement{f.statement}, f.symptoms), deeper.statement
		}
		f.Fix, f.BlockedBy, f.Evidence = deeper.Fix, deeper.BlockedBy, slices.Concat(f.Evidence, deeper.Evidence)
		f.hasSteps = f.hasSteps || deeper.hasSteps
	})
}

// Narrowed is Because for a finding whose own sentence adds nothing to that of the deeper one.
func (f *Finding) Narrowed(deeper *Finding) *Finding {
	return f.Because(deeper).with(func(f *Finding) { f.symptoms = deeper.symptoms })
}

// Covering returns a copy that has the sentence of another finding among its symptoms.
func (f *Finding) Covering(other *Finding) *Finding {
	return f.with(func(f *Finding) { f.symptoms = append(slices.Clip(f.symptoms), other.statement) })
}

// Covers reports whether the cause of another finding is this finding's cause, or one of its symptoms.
func (f *Finding) Covers(other *Finding) bool {
	samePlace := other.Endpoint == f.Endpoint || other.Endpoint == Endpoint{} || f.Endpoint == Endpoint{}
	return samePlace && slices.ContainsFunc(append([]statement{f.statement}, f.symptoms...), func(s statement) bool {
		return s.Cause == other.Cause && slices.Equal(s.args, other.args)
	})
}

// Is reports whether there is a finding, and it has one of the reasons.
func (f *Finding) Is(reasons ...Reason) bool {
	return f != nil && slices.Contains(reasons, f.Reason)
}

// ID is equal for two findings that have the same cause in the same place, and the same commands.
type ID string

// ID returns "" for nil.
func (f *Finding) ID() ID {
	if f == nil {
		return ""
	}
	var symptoms []Cause
	for _, s := range f.symptoms {
		symptoms = append(symptoms, s.Cause)
	}
	return ID(fmt.Sprintf("%q", []any{f.Reason, f.Cause, f.args, symptoms, f.Endpoint, f.Entries, f.Fix.Commands, f.BlockedBy}))
}

// IsAmong reports whether one of some findings has the same ID.
func (f *Finding) IsAmong(others []*Finding) bool {
	id := f.ID()
	return slices.ContainsFunc(others, func(other *Finding) bool { return other.ID() == id })
}
