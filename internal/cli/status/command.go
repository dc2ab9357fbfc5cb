// Package status is the status command, which shows whether each target's calls pass, and why they fail. It finds the
// daemon's settings with package installed, runs package inspect, and prints the result.
package status

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/cli/installed"
)

const statusHelp = `Check every admission webhook, APIService and CRD conversion webhook, and say why its calls fail.

status checks each target's bundle, the certificates of its servers and the API server's network
path to them. It then has the API server call the webhook in a dry run. It changes nothing.

Exit status: 0 if every target is in order, 1 if not, 2 if something could not be checked.

Examples:
  cainjector status                              # every webhook in the cluster
  cainjector status validate.example.com         # the name in an error, or the whole error
  kubectl apply -f app.yaml 2>&1 | cainjector status -
  cainjector status vwc/policy --wait            # in a pipeline

"cainjector options" lists the other flags, such as those for the connection.`

// mainGroup is the group of flags that --help shows.
const mainGroup = "status"

type statusFlags struct {
	flags.Common
	query                             queryFlags
	output                            output
	wait, untilRotated, watch, strict bool
	injectors                         installed.Flags
	timeout                           time.Duration
}

func (s *statusFlags) groups() (groups cliflag.NamedFlagSets) {
	main, more := groups.FlagSet(mainGroup), groups.FlagSet("more status")
	s.query.addTo(main, more)
	main.StringVarP(&s.output.format, "output", "o", "", "The output format: wide, name, json or yaml.")
	main.StringSliceVar(&s.output.classNames, "class", nil,
		"Show only the targets with these verdicts, such as failing,will-fail,not-checked.")
	main.BoolVar(&s.wait, "wait", false, "Wait until every target is in order, and every server has loaded its certificate.")
	main.BoolVarP(&s.watch, "watch", "w", false, "Keep running, and print each target again when it changes.")
	main.DurationVar(&s.timeout, "timeout", 5*time.Minute, "How long the command may take.")
	more.BoolVar(&s.untilRotated, "until-rotated", false, "Like --wait, but also wait until no server depends on a retired CA.")
	more.BoolVar(&s.output.noHeaders, "no-headers", false, "Print only the rows of the table.")
	more.BoolVar(&s.strict, "strict", false, "Let warnings and notes count towards the exit status.")
	s.injectors.AddTo(more)

	s.AddTo(&groups, "source-namespaces")
	s.Plan.AddChecksTo(groups.FlagSet("injection"))
	s.AddKubectlFlagsTo(groups.FlagSet("connection"))
	return groups
}

// NewCommand returns the status command.
func NewCommand() *cobra.Command {
	var s statusFlags
	cmd := &cobra.Command{
		Use:               "status [NAME... | ERROR | - | KIND[,KIND...] [NAME...] | KIND/NAME...]",
		Short:             "Find out which webhook calls fail or will fail, and why",
		Long:              statusHelp,
		RunE:              s.run,
		ValidArgsFunction: s.completeTargets,
	}
	command.SetUp(cmd, s.groups(), mainGroup)
	s.registerCompletions(cmd)
	return cmd
}

// NewOptionsCommand returns the command that lists the flags which the help of status leaves out.
func NewOptionsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "options",
		Short: "List the other flags of status, preflight and inject",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			command.PrintOptions(cmd.OutOrStdout(), new(statusFlags).groups(), mainGroup)
		},
	}
}

func (s *statusFlags) run(cmd *cobra.Command, args []string) error {
	s.wait = s.wait || s.untilRotated
	env, err := s.Resolve(cmd.Flags())
	asked, argsErr := flags.ParseArguments(args, cmd.InOrStdin())
	query, queryErr := s.query.resolve(cmd.Flags())
	errs := []error{err, argsErr, queryErr, flags.Positive("timeout", s.timeout), s.output.validate()}
	if s.wait && s.watch {
		errs = append(errs, errors.New("give either --wait or --watch, not both"))
	}
	if s.untilRotated && !query.Verify {
		errs = append(errs, errors.New("--until-rotated has to see what the servers present, which --verify=false rules out"))
	}
	if err := command.Aggregate(errs...); err != nil {
		return err
	}

	s.output.verified, s.output.watching, s.output.width = query.Verify, s.watch, command.Width(cmd.OutOrStdout())
	s.output.allNotes = s.strict || s.output.format == "wide" || asked.NamesTargets()

	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	if !s.watch || cmd.Flags().Changed("timeout") {
		ctx, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	ctx, client, err := s.Connect(ctx, env.Config)
	if err != nil {
		return err
	}
	cluster := &clusterInspector{
		statusFlags: s, fs: cmd.Flags(), client: client, settings: env.Settings, question: query, args: asked,
		installed: installed.NewReader(client, s.injectors, s.wait || s.watch),
	}

	var result statusReport
	switch {
	case s.watch:
		return watch(ctx, cluster, &s.output, cmd.OutOrStdout(), cmd.ErrOrStderr())
	case s.wait:
		result, err = waitUntilOK(ctx, cluster, terminalOnly(cmd.ErrOrStderr()))
	default:
		var showing sync.WaitGroup
		showing.Go(func() { showProgress(ctx, terminalOnly(cmd.ErrOrStderr()), &cluster.progress) })
		result, err = cluster.run(ctx)
		cancel()
		showing.Wait()
	}
	if err != nil {
		return err
	}
	return s.conclude(cmd, result)
}

// conclude prints the report, and returns the error that gives the exit status.
func (s *statusFlags) conclude(cmd *cobra.Command, result statusReport) error {
	if err := s.output.print(cmd.OutOrStdout(), result); err != nil {
		return errors.Wrap(err, "printing")
	}
	if result.OK {
		return nil
	}
	if s.wait && !result.permanentFailure {
		cmd.PrintErrf("Gave up waiting: %s.\n", result.progress())
	}
	return cmp.Or(result.incomplete(), command.ErrReported)
}
