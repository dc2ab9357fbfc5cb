// Package status is the command that shows how each target stands.
package status

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/daemon"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/pkg/injector"
)

const statusHelp = `Show how each annotated target stands with its source, and how to fix what is wrong.

It runs the daemon's own plan from live reads and changes nothing, so it needs no daemon. If one
leads, and you may list leases, it plans with that one's settings. Flags win over them.

Exit status: 0 if all is in order, 1 if not, 2 if the command could not find out.

Examples:
  cainjector status --all --verify
  cainjector status validate.example.com --verify   # the name in an error
  cainjector status vwc,mwc -n shop -o wide
  cainjector status crd/widgets.example.com --verify --wait --timeout=2m`

type statusFlags struct {
	flags.Common
	query               queryFlags
	output              output
	wait, watch, strict bool
	timeout             time.Duration
}

// NewCommand returns the status command.
func NewCommand() *cobra.Command {
	var (
		s      statusFlags
		groups cliflag.NamedFlagSets
	)
	fs := groups.FlagSet("status")
	s.query.addTo(fs)
	fs.StringVarP(&s.output.format, "output", "o", "", "The format: wide, name, json or yaml. Without it, a table.")
	fs.BoolVar(&s.output.noHeaders, "no-headers", false, "Print only the rows of the table.")
	fs.BoolVar(&s.strict, "strict", false, "Let warnings and notes count towards the exit status.")
	fs.BoolVar(&s.wait, "wait", false, "Wait until the exit status would be 0.")
	fs.BoolVarP(&s.watch, "watch", "w", false, "Go on, and print each target again when it changes.")
	fs.DurationVar(&s.timeout, "timeout", 5*time.Minute,
		"How long the command may take, waiting included. --watch has no limit unless this is given.")
	s.AddTo(&groups)
	s.Connection.AddKubectlFlagsTo(groups.FlagSet("connection"))

	cmd := &cobra.Command{
		Use:               "status [NAME... | KIND[,KIND...] [NAME...] | KIND/NAME...]",
		Short:             "Show how each target stands, and how to fix what is wrong",
		Long:              statusHelp,
		RunE:              s.run,
		ValidArgsFunction: s.completeTargets,
	}
	command.SetUp(cmd, groups)
	s.registerCompletions(cmd)
	return cmd
}

func (s *statusFlags) run(cmd *cobra.Command, args []string) error {
	env, err := s.Resolve(cmd.Flags())
	targets, argsErr := parseTargets(args)
	query, queryErr := s.query.resolve(cmd.Flags(), targets)
	errs := []error{err, argsErr, queryErr, flags.Positive("timeout", s.timeout), s.output.validate()}
	if s.wait && s.watch {
		errs = append(errs, errors.New("give either --wait or --watch, not both"))
	}
	if err := command.Aggregate(errs...); err != nil {
		return err
	}
	if err := s.StartLogging(); err != nil {
		return err
	}
	s.output.verified, s.output.watching, s.output.terminal = query.Verify, s.watch, command.IsTerminal(cmd.OutOrStdout())

	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	if !s.watch || cmd.Flags().Changed("timeout") {
		ctx, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	if err := kube.SignIn(ctx, env.Config); err != nil {
		return err
	}
	cluster := &clusterInspector{statusFlags: s, fs: cmd.Flags(), env: env, question: query, args: args}
	if cluster.leases, err = daemon.NewLeaseReader(env.Config, s.wait || s.watch); err != nil {
		return err
	}
	var result report
	switch {
	case s.watch:
		return watch(ctx, cluster, &s.output, cmd.OutOrStdout(), cmd.ErrOrStderr())
	case s.wait:
		result, err = waitUntilOK(ctx, cluster, terminalOnly(cmd.ErrOrStderr()))
	default:
		result, err = cluster.run(ctx)
	}
	if err != nil {
		return err
	}
	return s.conclude(cmd, result)
}

// conclude prints the report, and returns the error that gives the exit status.
func (s *statusFlags) conclude(cmd *cobra.Command, result report) error {
	if err := s.output.print(cmd.OutOrStdout(), result); err != nil {
		return errors.Wrap(err, "printing")
	}
	if cmd.Flags().Changed("namespace") && slices.ContainsFunc(result.Targets, func(t injector.Status) bool {
		return t.Problem != nil && t.Problem.Reason == finding.SourceOutOfScope
	}) {
		cmd.PrintErrln("--namespace limits where sources are read, as it does for the daemon. To show only the targets of a namespace, use -n.")
	}
	if result.OK {
		return nil
	}
	if s.wait {
		cmd.PrintErrf("Gave up waiting: %s.\n", result.progress())
	}
	return cmp.Or(result.incomplete(), command.ErrReported)
}
