package finding

import (
	"slices"

	"github.com/cainjector/cainjector/internal/deployer"
)

// Fix says what a person can do, and has the commands that do it, in order.
type Fix struct {
	Text     string
	Commands []Command
	// DeployerAdvice has a sentence for each change that a deploy tool would undo. The sentence says where to make the change
	// instead.
	DeployerAdvice []string
}

// Command is a program and its arguments.
type Command []string

// Kubectl returns a kubectl command. The caller must validate an argument that begins with text from the cluster, which
// could otherwise be read as a flag.
func Kubectl(args ...string) Command {
	return append(Command{"kubectl"}, args...)
}

// NewFix returns a Fix whose commands are printed below its text, in order.
func NewFix(text string, commands ...Command) Fix {
	return Fix{Text: text, Commands: commands}
}

// Then returns the fix that is f followed by next. Either fix may be zero.
func (f Fix) Then(next Fix) Fix {
	if f.Text != "" && next.Text != "" {
		f.Text += ". "
	}
	return Fix{
		Text:           f.Text + next.Text,
		Commands:       slices.Concat(f.Commands, next.Commands),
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
