package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cainjector/cainjector/internal/cli/check"
	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/cli/inject"
	"github.com/cainjector/cainjector/internal/cli/preflight"
	"github.com/cainjector/cainjector/internal/cli/run"
	"github.com/cainjector/cainjector/internal/cli/status"
)

const (
	// kubectl runs a plugin under pluginName, and runs completerName for the plugin's completions.
	pluginName    = "kubectl-cainjector"
	completerName = "kubectl_complete-cainjector"

	summary = `cainjector keeps the caBundle of admission webhooks, APIServices and CRD conversion webhooks
up to date with the CA that an annotation on each names, and finds out why calls to them fail.`

	rootHelp = summary + `

Commands:
  status       Find out which webhook calls fail or will, and why
  preflight    Look for a deadlock that would keep the cluster from starting
  inject       Write the CAs that are due, once, with no daemon
  check        Find mistakes in manifests, with no cluster
  options      List the other flags of status
  run          Run the daemon, which has the flags below
  version      Print the version
  completion   Print the completion script for a shell

With flags and no command, or with no terminal, it runs the daemon too.`
)

// invocation is how the program was started.
type invocation struct {
	// name is the name of the executable, without its extension.
	name string
	args []string
	// interactive is true on a terminal outside a Pod.
	interactive bool
}

// Main runs the process's command line and returns its exit status.
func Main(ctx context.Context) int {
	return invocation{
		name:        strings.TrimSuffix(strings.ToLower(filepath.Base(os.Args[0])), ".exe"),
		args:        os.Args[1:],
		interactive: !flags.InPod() && (command.IsTerminal(os.Stdin) || command.IsTerminal(os.Stdout)),
	}.run(ctx, os.Stdout, os.Stderr)
}

// command returns the root command, with its arguments set.
func (i invocation) command() *cobra.Command {
	args := slices.Clip(i.args)
	var root *cobra.Command
	if i.name == pluginName || i.name == completerName {
		// The plugin has no daemon, which would be a second writer if someone started it by mistake on a laptop.
		root = &cobra.Command{Use: "cainjector", Long: summary,
			Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl cainjector"}}
		root.CompletionOptions.DisableDefaultCmd = true
	} else {
		root = run.NewCommand("cainjector", rootHelp)
		root.AddCommand(run.NewCommand("run", run.Help))
	}
	root.AddCommand(status.NewCommand(), status.NewOptionsCommand(), preflight.NewCommand(), inject.NewCommand(), check.NewCommand(),
		&cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs, RunE: command.PrintVersion})

	switch {
	case i.name == completerName:
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	case len(args) == 0 && i.interactive:
		args = []string{"--help"}
	}
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	return root
}
