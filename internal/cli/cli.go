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
	"github.com/spf13/pflag"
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
	defer klog.Flush()
	root := newDaemonCommand()
	root.AddCommand(newStatusCommand())
	root.CompletionOptions.DisableDefaultCmd = true
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	root.SetOut(stdout)
	root.SetErr(stderr)

	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return exitFailure
	default:
		for line := range strings.Lines(err.Error()) {
			fmt.Fprintln(stderr, "error:", text.Printable(strings.TrimSuffix(line, "\n")))
		}
		return exitError
	}
}

// mistakes collects all that is wrong with a command line, so that one attempt shows it all.
type mistakes []string

// add takes note of err, unless it is nil or known.
func (m *mistakes) add(err error) {
	if err != nil && !slices.Contains(*m, err.Error()) {
		*m = append(*m, err.Error())
	}
}

func (m *mistakes) addf(format string, args ...any) {
	m.add(errors.Errorf(format, args...))
}

func (m *mistakes) err() error {
	if len(*m) == 0 {
		return nil
	}
	return errors.New(strings.Join(*m, "\n"))
}

// setUp gives a command its groups of flags. run receives the mistakes that parsing found, and adds its own.
func setUp(cmd *cobra.Command, groups cliflag.NamedFlagSets, run func(args []string, wrong *mistakes) error) {
	help := groups.FlagSet("general").BoolP("help", "h", false, "Print this help.")
	for _, group := range groups.FlagSets {
		cmd.Flags().AddFlagSet(group)
	}
	cmd.Flags().SetNormalizeFunc(cliflag.WordSepNormalizeFunc)
	cliflag.SetUsageAndHelpFunc(cmd, groups, helpWidth)

	cmd.DisableFlagParsing = true // cobra would stop at the first mistake.
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		wrong := parse(cmd.Flags(), args)
		if *help {
			return errors.WithStack(cmd.Help())
		}
		return run(cmd.Flags().Args(), &wrong)
	}
}

// parse goes on past bad values and unknown flags.
func parse(flags *pflag.FlagSet, args []string) (wrong mistakes) {
	check := func(args ...string) error {
		return flags.ParseAll(args, func(*pflag.Flag, string) error { return nil })
	}
	if err := check(args...); err != nil {
		wrong.add(err)
		for _, arg := range args { // pflag names only the first unknown flag.
			if err := check(arg); strings.HasPrefix(arg, "--") && errors.As(err, new(*pflag.NotExistError)) {
				wrong.add(err)
			}
		}
	}

	flags.ParseErrorsAllowlist.UnknownFlags = true
	wrong.add(flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		before := flag.Value.String()
		if err := flags.Set(flag.Name, value); err != nil {
			wrong.add(err)
			if _, isList := flag.Value.(pflag.SliceValue); !isList {
				_ = flag.Value.Set(before) // A bad number is left as zero, which would be reported too.
			}
		}
		return nil
	}))
	return wrong
}
