// Package cli is the command line: its commands, flags and files, and their validation.
package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/text"
)

const (
	// exitFailure is for a daemon that had to stop, and for targets that are not injected.
	exitFailure = 1
	// exitError is for a command that could not do its job at all.
	exitError = 2

	helpWidth = 100
)

// errReported ends a command that has already said what is wrong with exitFailure.
var errReported = errors.New("reported")

// Run runs a command line and returns its exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	return invocation{args: args}.run(ctx, stdout, stderr)
}

func (i invocation) run(ctx context.Context, stdout, stderr io.Writer) int {
	defer klog.Flush()
	root := i.command()
	root.SetOut(stdout)
	root.SetErr(stderr)

	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return exitFailure
	default:
		for _, line := range messages(err) {
			fmt.Fprintln(stderr, "error:", text.Printable(line))
		}
		return exitError
	}
}

// messages returns what to print of an error: a line for each mistake that it aggregates.
func messages(err error) []string {
	var all utilerrors.Aggregate
	if !errors.As(err, &all) {
		return strings.Split(err.Error(), "\n")
	}
	var lines []string
	context := strings.TrimSuffix(err.Error(), all.Error()) // What the aggregate was wrapped with.
	for _, err := range all.Errors() {
		for _, line := range messages(err) {
			lines = append(lines, context+line)
		}
	}
	return slices.Compact(lines)
}

// setUp gives a command its groups of flags, and help that shows them by group.
func setUp(cmd *cobra.Command, groups cliflag.NamedFlagSets) {
	groups.FlagSet("general").BoolP("help", "h", false, "Print this help.")
	for _, group := range groups.FlagSets {
		cmd.Flags().AddFlagSet(group)
	}
	cmd.Flags().SetNormalizeFunc(cliflag.WordSepNormalizeFunc)
	cliflag.SetUsageAndHelpFunc(cmd, groups, helpWidth)
	// Subcommands inherit these functions, and those that cobra adds have none of the groups.
	groupedHelp, plainHelp := cmd.HelpFunc(), new(cobra.Command).HelpFunc()
	cmd.SetHelpFunc(func(c *cobra.Command, args []string) {
		if c == cmd {
			groupedHelp(c, args)
		} else {
			c.SetUsageFunc(new(cobra.Command).UsageFunc())
			plainHelp(c, args)
		}
	})
	cmd.Args = cobra.ArbitraryArgs // Each command checks its arguments together with its flags.
}

// aggregate joins the errors that are not nil, so that one attempt shows all that is wrong with a command line.
func aggregate(errs ...error) error {
	return utilerrors.NewAggregate(errs)
}
