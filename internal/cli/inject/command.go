// Package inject is the inject command, which makes the daemon's writes once, with the user's rights. It plans with package
// inspect, and writes with reconcile.WriteOnce.
package inject

import (
	"cmp"
	"context"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/cli/installed"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/text"
)

const help = `Write the CA into each annotated target that lacks it, once, with your own rights.

Use inject when a webhook keeps the daemon from starting, to bootstrap a cluster, or in a Job where
no daemon runs. It takes the same names as status. It uses the settings and the revocations of the
installed injector, and says which injector that is.

Exit status: 0 if every target is then injected, 1 if not, 2 if the command failed.

Examples:
  cainjector inject --dry-run
  cainjector inject validate.example.com

"cainjector options" lists the flags for injection and the connection.`

const mainGroup = "inject"

// maxErrorLength is the most that is quoted of an API server's error.
const maxErrorLength = 400

type injectFlags struct {
	flags.Common
	dryRun, leases bool
	injectors      installed.Flags
	timeout        time.Duration
}

// NewCommand returns the inject command.
func NewCommand() *cobra.Command {
	var (
		i      injectFlags
		groups cliflag.NamedFlagSets
	)
	fs := groups.FlagSet(mainGroup)
	fs.BoolVar(&i.dryRun, "dry-run", false, "Print what would change, and write nothing.")
	i.injectors.AddTo(fs)
	fs.BoolVar(&i.leases, "leases", true, "Read the Leases, which record what is revoked. Give false only where no daemon has ever run.")
	fs.DurationVar(&i.timeout, "timeout", 5*time.Minute, "How long the command may take.")
	i.AddTo(&groups, "source-namespaces")
	i.Plan.AddOwnershipTo(groups.FlagSet("injection"))
	i.AddKubectlFlagsTo(groups.FlagSet("connection"))

	cmd := &cobra.Command{Use: "inject [TARGET...]", Short: "Write the CAs that are due, once, without the daemon", Long: help, RunE: i.run}
	command.SetUp(cmd, groups, mainGroup)
	return cmd
}

func (i *injectFlags) run(cmd *cobra.Command, args []string) error {
	env, err := i.Resolve(cmd.Flags())
	asked, argsErr := flags.ParseArguments(args, cmd.InOrStdin())
	asked, namesErr := asked.OnlyNames()
	if err := command.Aggregate(err, cmp.Or(argsErr, namesErr), flags.Positive("timeout", i.timeout)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), i.timeout)
	defer cancel()
	ctx, client, err := i.Connect(ctx, env.Config)
	if err != nil {
		return err
	}
	injectors, inForce, err := i.findInjector(ctx, client)
	for _, refusal := range client.TakeRefusals() {
		command.PrintLine(cmd.ErrOrStderr(), "Going on without an access review: "+text.ClipMiddle(refusal, maxErrorLength))
	}
	if err != nil {
		return err
	}
	adopted := i.Plan.Adopt(env.Settings, inForce.Settings, inForce.Revoked, cmd.Flags())
	if len(adopted.Unknown) > 0 {
		return errors.Errorf("the injector is newer than this command, which cannot honour %s", text.List(adopted.Unknown))
	}
	config := adopted.Served().Inspection(client, inspect.Query{})
	config.Account = inForce.Account
	if err := asked.Narrow(&config.Query, adopted.Kinds(), config.Kinds); err != nil {
		return err
	}
	for _, sentence := range describeSettings(injectors, inForce) {
		command.PrintLine(cmd.ErrOrStderr(), sentence)
	}
	inspector := inspect.New(config)
	inspector.Revocations = injectors
	w := writer{client: client, dryRun: i.dryRun, releaseOwnership: adopted.ReleaseOwnership, unconfirmed: injectors.Unconfirmed}
	done, err := w.inject(ctx, inspector)
	for _, sentence := range done.notChecked {
		command.PrintLine(cmd.ErrOrStderr(), sentence)
	}
	return i.report(finding.Page{Writer: cmd.OutOrStdout(), Width: command.Width(cmd.OutOrStdout())}, done, err)
}
