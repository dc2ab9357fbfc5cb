package finding

import (
	"slices"

	"github.com/cainjector/cainjector/internal/deployer"
)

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
