// Package finding defines the Finding, which is how cainjector describes anything that is wrong with a target. It also
// declares every reason and cause with its wording, and renders findings as text.
//
// The injector and the checks create findings. The commands, the Events and the logs render them. A finding's fields hold
// text from the cluster unchanged, and only the renderer escapes that text.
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

// Finding is one thing that is wrong with a target, or worth knowing about the target. Its sentences have no final full
// stop. It is immutable: each method that changes something returns a copy.
type Finding struct {
	Reason Reason
	// Effect is the effect of the reason, unless WithEffect has overridden it.
	Effect Effect
	statement
	// symptoms are the statements that the finding made before a deeper cause was found. The deepest symptom comes first.
	symptoms []statement
	// Endpoint is the endpoint that the finding is about, or zero.
	Endpoint Endpoint
	// Secret names the Secret that holds the certificate that the finding is about. It is empty if an endpoint presented the
	// certificate.
	Secret string
	// Entries names the webhooks, within their configuration, that the finding is about.
	Entries []string
	// Evidence has a short sentence for each observation that supports the cause.
	Evidence []string
	// hasSteps is true if the evidence is a chain of steps, so that no sentence may be left out.
	hasSteps bool
	// Detail is an error message from another program.
	Detail string
	// Consequences say what happens to the target's requests. They can differ between targets that share one fault.
	Consequences []string
	// FailsAt is when calls will start to fail, if the finding foretells that.
	FailsAt time.Time
	Fix     Fix
	// BlockedBy names another webhook whose failure causes this finding.
	BlockedBy string
	// Rights are the missing rights that prevented a check.
	Rights []Right
}

// statement is a cause, and the arguments of its wording.
type statement struct {
	Cause Cause
	// args alternates the wording's placeholders and their values.
	args    []string
	wording string
}

// Endpoint is an address that gets calls. Pod is NAMESPACE/NAME, or empty if the endpoint is not a Pod.
type Endpoint struct {
	Pod, Address string
}

// parameter matches a placeholder in a wording, such as {secret}.
var parameter = regexp.MustCompile(`\{[a-z]+\}`)

// Parameters returns the placeholders for which New needs arguments, in order.
func (w Wording) Parameters() []string {
	return appendNew([]string{"{server}", "{presented}"}, parameter.FindAllString(w.Sentence+w.Fix, -1)...)[2:]
}

// New returns the finding for a cause or a reason, with its declared fix. args fill the wording's placeholders.
func New[Name Reason | Cause](name Name, args ...any) *Finding {
	w := wordings[Cause(name)]
	f := &Finding{Reason: w.Reason, Effect: reasons[w.Reason].Effect, statement: statement{Cause: Cause(name), wording: w.Sentence}}
	for i, word := range w.Parameters() {
		f.args = append(f.args, word, fmt.Sprint(args[i]))
	}
	f.Fix = Fix{Text: strings.NewReplacer(f.args...).Replace(w.Fix), Hint: hints[f.Cause], Action: actions[f.Cause]}
	return f
}

// Quote returns a finding with a literal sentence, and no reason or cause.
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
	f.Cause = Cause(refusal.Reason)
	f.Fix = Fix{Text: refusal.Fix, Action: actions[f.Cause]}
	if command := refusal.Command(); len(command) > 0 {
		return f.WithCommands(command)
	}
	return f
}

// with returns a copy that change has modified. It returns nil for a nil finding.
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

// WithSteps returns a copy with more evidence, whose sentences make sense only together and in order.
func (f *Finding) WithSteps(sentences ...string) *Finding {
	return f.WithEvidence(sentences...).with(func(f *Finding) { f.hasSteps = true })
}

// WithDetail returns a copy that quotes an error.
func (f *Finding) WithDetail(detail string) *Finding {
	return f.with(func(f *Finding) { f.Detail = detail })
}

// WithConsequence returns a copy that has more consequences.
func (f *Finding) WithConsequence(sentences ...string) *Finding {
	return f.with(func(f *Finding) { f.Consequences = slices.Concat(f.Consequences, sentences) })
}

// WithOnlyConsequence returns a copy whose consequences are replaced by the sentences.
func (f *Finding) WithOnlyConsequence(sentences ...string) *Finding {
	return f.with(func(f *Finding) { f.Consequences = sentences })
}

// WithCommands returns a copy whose fix has more commands. Such a fix no longer asks for a hint.
func (f *Finding) WithCommands(commands ...Command) *Finding {
	return f.with(func(f *Finding) { f.Fix.Commands, f.Fix.Action = slices.Concat(f.Fix.Commands, commands), "" })
}

// WithFixFirst returns a copy whose fix comes after the fix first.
func (f *Finding) WithFixFirst(first Fix) *Finding {
	return f.with(func(f *Finding) { f.Fix = first.Then(f.Fix) })
}

// WithDeployerAdvice returns a copy whose fix says how to make a change last, if a deploy tool or a controller would undo
// the change.
func (f *Finding) WithDeployerAdvice(d deployer.Deployer, object, change string) *Finding {
	return f.with(func(f *Finding) { f.Fix = f.Fix.WithDeployerAdvice(d, object, change) })
}

// Citing returns a copy that has the sentence of another finding as evidence.
func (f *Finding) Citing(other *Finding) *Finding {
	return f.WithEvidence(other.SentenceAbout(other.Endpoint.noun()))
}

// WithFailureAt returns a copy that says when calls will start to fail.
func (f *Finding) WithFailureAt(failsAt time.Time) *Finding {
	return f.with(func(f *Finding) { f.FailsAt = failsAt })
}

// WithEffect returns a copy whose effect overrides the effect of its reason.
func (f *Finding) WithEffect(effect Effect) *Finding {
	return f.with(func(f *Finding) { f.Effect = effect })
}

// InSecret returns a copy that is about the certificate in a Secret.
func (f *Finding) InSecret(secret string) *Finding {
	return f.with(func(f *Finding) { f.Secret = secret })
}

// WithMissingRights returns a copy that lists more missing rights.
func (f *Finding) WithMissingRights(rights ...Right) *Finding {
	return f.with(func(f *Finding) { f.Rights = slices.Concat(f.Rights, rights) })
}

// WithBlocker returns a copy that names the webhook whose failure causes the finding.
func (f *Finding) WithBlocker(entry string) *Finding {
	return f.with(func(f *Finding) { f.BlockedBy = entry })
}

// WithReason returns a copy that has another reason, and that reason's effect.
func (f *Finding) WithReason(reason Reason) *Finding {
	return f.with(func(f *Finding) { f.Reason, f.Effect = reason, Lookup(reason).Effect })
}

// At returns a copy that is about an endpoint.
func (f *Finding) At(endpoint Endpoint) *Finding {
	return f.with(func(f *Finding) { f.Endpoint = endpoint })
}

// ForWebhooks returns a copy that is about the named webhooks of a configuration.
func (f *Finding) ForWebhooks(entries []string) *Finding {
	return f.with(func(f *Finding) { f.Entries = entries })
}

// Because returns a copy that takes the fix of a deeper finding, and adds its evidence. If the deeper finding has a cause,
// that becomes the cause, and the previous cause becomes a symptom.
func (f *Finding) Because(deeper *Finding) *Finding {
	return f.with(func(f *Finding) {
		if deeper.Cause != "" {
			f.symptoms, f.statement = slices.Concat(deeper.symptoms, []statement{f.statement}, f.symptoms), deeper.statement
		}
		f.Fix, f.BlockedBy, f.Evidence = deeper.Fix, deeper.BlockedBy, slices.Concat(f.Evidence, deeper.Evidence)
		f.hasSteps = f.hasSteps || deeper.hasSteps
	})
}

// NarrowedTo is like Because, but drops the finding's own sentence, which would add nothing to the deeper finding's sentence.
func (f *Finding) NarrowedTo(deeper *Finding) *Finding {
	return f.Because(deeper).with(func(f *Finding) { f.symptoms = deeper.symptoms })
}

// WithSymptom returns a copy that has the sentence of another finding among its symptoms.
func (f *Finding) WithSymptom(other *Finding) *Finding {
	return f.with(func(f *Finding) { f.symptoms = append(slices.Clip(f.symptoms), other.statement) })
}

// Covers reports whether the cause of another finding is this finding's cause, or one of its symptoms.
func (f *Finding) Covers(other *Finding) bool {
	samePlace := other.Endpoint == f.Endpoint || other.Endpoint == Endpoint{} || f.Endpoint == Endpoint{}
	return samePlace && slices.ContainsFunc(append([]statement{f.statement}, f.symptoms...), func(s statement) bool {
		return s.Cause == other.Cause && slices.Equal(s.args, other.args)
	})
}

// Is reports whether the finding has one of the reasons. It is false for a nil finding.
func (f *Finding) Is(reasons ...Reason) bool {
	return f != nil && slices.Contains(reasons, f.Reason)
}

// ID identifies a finding. Two findings have the same ID if they have the same cause, endpoint, webhooks and commands.
type ID string

// ID returns the finding's ID, or "" for a nil finding.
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

// IsAmong reports whether any of others has the same ID as the finding.
func (f *Finding) IsAmong(others []*Finding) bool {
	id := f.ID()
	return slices.ContainsFunc(others, func(other *Finding) bool { return other.ID() == id })
}
