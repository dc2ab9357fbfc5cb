package finding

import (
	"cmp"
	"slices"

	"github.com/cainjector/cainjector/internal/deployer"
)

// Fix says what a person can do, and has the commands that do it, in order.
type Fix struct {
	Text     string
	Commands []Command
	// Hint is for a fix that no command can carry out by itself.
	Hint Hint
	// Action, if set, asks for a hint from the package that knows the object to act on.
	Action Action
	// DeployerAdvice has a sentence for each change that a deploy tool would undo. The sentence says where to make the change
	// instead.
	DeployerAdvice []string
}

// Hint is a command that starts a fix which a person has to finish, such as kubectl edit, or that shows where to look.
type Hint struct {
	// Purpose introduces the command, as in "To edit the target".
	Purpose string
	Command Command
}

// NewFix returns a Fix whose commands are printed below its text, in order.
func NewFix(text string, commands ...Command) Fix {
	return Fix{Text: text, Commands: commands}
}

// Then returns the fix that is f followed by next. Either fix may be zero. If both fixes have a hint, f's hint is kept.
func (f Fix) Then(next Fix) Fix {
	if f.Text != "" && next.Text != "" {
		f.Text += ". "
	}
	if f.Hint.Command == nil {
		f.Hint = next.Hint
	}
	return Fix{
		Text:           f.Text + next.Text,
		Commands:       slices.Concat(f.Commands, next.Commands),
		Hint:           f.Hint,
		Action:         cmp.Or(f.Action, next.Action),
		DeployerAdvice: slices.Concat(f.DeployerAdvice, next.DeployerAdvice),
	}
}

// WithDeployerAdvice returns the fix with advice on making a change last, if a deploy tool or a controller would undo the change.
func (f Fix) WithDeployerAdvice(d deployer.Deployer, object, change string) Fix {
	if advice := d.Advice(object, change); advice != "" {
		f.DeployerAdvice = append(slices.Clip(f.DeployerAdvice), advice)
	}
	return f
}

// WithHint returns a copy whose fix has a hint.
func (f *Finding) WithHint(purpose string, command Command) *Finding {
	return f.with(func(f *Finding) { f.Fix.Hint, f.Fix.Action = Hint{purpose, command}, "" })
}

// WithEditHint returns a copy whose hint opens an object in an editor.
func (f *Finding) WithEditHint(o Object) *Finding {
	return f.WithHint("To edit the "+o.Noun, o.Kubectl("edit")).WithDeployerAdvice(o.Deployer, o.Noun, "make the same change")
}

// WithAction returns a copy whose fix asks for the hint of an action.
func (f *Finding) WithAction(action Action) *Finding {
	return f.with(func(f *Finding) { f.Fix.Action = action })
}

// Needs reports whether the finding's fix asks for the hint of an action. It is false for a nil finding.
func (f *Finding) Needs(action Action) bool {
	return f != nil && f.Fix.Action == action
}
