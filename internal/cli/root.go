package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"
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

	summary = `cainjector finds out why calls to admission webhooks, APIServices and CRD conversion webhooks fail.
As a daemon, it keeps the caBundle of each of them up to date with the CA that its annotation names.`

	rootHelp = summary + `

Commands:
  status       Find out which webhook calls fail or will fail, and why
  preflight    Look for a deadlock that would keep the cluster from starting
  inject       Write the CAs that are due, once, without the daemon
  check        Find mistakes in manifests, without a cluster
  run          Run the daemon
  options      List the other flags of status, preflight and inject
  version      Print the version
  completion   Print the completion script for a shell

Examples:
  cainjector status                                      # check every webhook in the cluster
  kubectl apply -f app.yaml 2>&1 | cainjector status -   # explain the error of a failed call
  cainjector run --verify-interval=5m                    # run the daemon

With no command, cainjector runs the daemon if it is given flags or has no terminal.
"cainjector run --help" lists all of the daemon's flags.`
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
		root = &cobra.Command{
			Use:         "cainjector",
			Long:        summary,
			Example:     "  kubectl cainjector status\n  kubectl apply -f app.yaml 2>&1 | kubectl cainjector status -",
			Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl cainjector"},
			RunE:        func(cmd *cobra.Command, _ []string) error { return errors.WithStack(cmd.Help()) },
		}
		command.RejectArguments(root)
		root.CompletionOptions.DisableDefaultCmd = true
	} else {
		root = run.NewRootCommand(rootHelp)
		root.AddCommand(run.NewCommand())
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
