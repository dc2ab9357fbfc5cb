// Package command holds what all the commands share: the layout of their help, the printing of their errors, and the
// detection of a terminal.
package command

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/internal/version"
)

const (
	helpWidth = 100
	// maxTypos is the greatest edit distance at which a subcommand is suggested.
	maxTypos = 2
)

// ErrReported ends a command that has already said what is wrong, with the exit status 1.
var ErrReported = errors.New("reported")

// Messages returns the lines to print for an error: one line for each error that it aggregates.
func Messages(err error) []string {
	var all utilerrors.Aggregate
	if !errors.As(err, &all) {
		return strings.Split(err.Error(), "\n")
	}
	var lines []string
	context := strings.TrimSuffix(err.Error(), all.Error()) // What the aggregate was wrapped with.
	for _, err := range all.Errors() {
		for _, line := range Messages(err) {
			lines = append(lines, context+line)
		}
	}
	return slices.Compact(lines)
}

// SetUp gives a command its groups of flags, and help that lists the flags by group. If shown names any groups, the help
// lists only those groups.
func SetUp(cmd *cobra.Command, groups cliflag.NamedFlagSets, shown ...string) {
	groups.FlagSet("general").BoolP("help", "h", false, "Print this help.")
	for _, group := range groups.FlagSets {
		cmd.Flags().AddFlagSet(group)
	}
	cmd.Flags().SetNormalizeFunc(cliflag.WordSepNormalizeFunc)
	if len(shown) > 0 {
		groups.Order = shown
	}
	cliflag.SetUsageAndHelpFunc(cmd, groups, helpWidth)
	// Subcommands inherit the help functions, but the subcommands that cobra adds have none of the groups.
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

// RejectArguments makes a command refuse every argument with a single error. If the argument is close to the name of a
// subcommand, the error suggests that subcommand.
func RejectArguments(cmd *cobra.Command) {
	cmd.SuggestionsMinimumDistance = maxTypos
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		if _, err := strconv.ParseBool(args[0]); err == nil {
			return errors.Errorf("unexpected argument %q; a boolean flag is written --flag=%s", args[0], args[0])
		}
		if suggestions := cmd.SuggestionsFor(args[0]); len(suggestions) > 0 {
			return errors.Errorf("unknown command %q; did you mean %q?", args[0], suggestions[0])
		}
		return errors.Errorf("unknown command %q; --help lists the commands", args[0])
	}
	// The flags that follow a misspelt subcommand are unknown too, but the subcommand is the mistake to report.
	cmd.SetFlagErrorFunc(func(failed *cobra.Command, err error) error {
		if failed != cmd {
			return err
		}
		return cmp.Or(cmd.ValidateArgs(cmd.Flags().Args()), err)
	})
}

// Aggregate joins the errors that are not nil, so that one attempt shows all that is wrong with a command line.
func Aggregate(errs ...error) error {
	return utilerrors.NewAggregate(errs)
}

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// PrintVersion prints the version of the build.
func PrintVersion(cmd *cobra.Command, _ []string) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "cainjector %s (%s, %s/%s)\n", version.Get(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return errors.WithStack(err)
}

// PrintLine prints cells separated by tabs. It escapes each cell, since names, references and subjects are other people's
// text.
func PrintLine(w io.Writer, cells ...string) {
	printable := make([]string, len(cells))
	for i, cell := range cells {
		printable[i] = text.Printable(cell)
	}
	fmt.Fprintln(w, strings.Join(printable, "\t"))
}

// Width returns the width of the terminal that w is, or zero if w is not a terminal.
func Width(w io.Writer) int {
	const usual = 80
	file, isFile := w.(*os.File)
	if !isFile || !IsTerminal(w) {
		return 0
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return cmp.Or(max(0, width), usual)
}

// PrintOptions prints the groups of flags that a command's help leaves out.
func PrintOptions(w io.Writer, groups cliflag.NamedFlagSets, shown ...string) {
	groups.Order = slices.DeleteFunc(slices.Clone(groups.Order), func(name string) bool { return slices.Contains(shown, name) })
	cliflag.PrintSections(w, groups, helpWidth)
}
