// Package preflight is the preflight command, which looks for a deadlock in a cold start. It reads the cluster with package
// diagnosis, and prints the survey of package coldstart.
package preflight

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis"
	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

const help = `Find out whether the cluster would come back from a cold start, in which every Pod has stopped
and every Node is new.

A workload can start only after each fail-closed webhook that must admit it. preflight prints each
deadlock with a patch that breaks it, or else the order in which the workloads would start. It
changes nothing.

Exit status: 0 if no deadlock was found, 1 if the cluster would not come back, 2 if something
could not be read or decided.

Examples:
  cainjector preflight
  cainjector preflight --strict --accept=BlocksOwnPods:vwc/policy

"cainjector options" lists the flags for the connection.`

const mainGroup = "preflight"

type preflightFlags struct {
	flags.Client
	exclude []string
	accept  flags.Accept
	output  string
	strict  bool
	timeout time.Duration
}

// NewCommand returns the preflight command.
func NewCommand() *cobra.Command {
	var (
		p      preflightFlags
		groups cliflag.NamedFlagSets
	)
	fs := groups.FlagSet(mainGroup)
	fs.StringVarP(&p.output, "output", "o", "", "The output format: json or yaml. The default is text.")
	fs.BoolVar(&p.strict, "strict", false, "Let notes count towards the exit status.")
	fs.DurationVar(&p.timeout, "timeout", 5*time.Minute, "How long the command may take.")
	p.accept.AddTo(fs)
	flags.AddExcludeTo(fs, &p.exclude)
	p.AddTo(&groups)
	p.AddKubectlFlagsTo(groups.FlagSet("connection"))

	cmd := &cobra.Command{
		Use:   "preflight",
		Short: "Look for a deadlock that would keep the cluster from starting",
		Long:  help,
		RunE:  p.run,
	}
	command.SetUp(cmd, groups, mainGroup)
	return cmd
}

func (p *preflightFlags) run(cmd *cobra.Command, args []string) error {
	config, _, err := p.Resolve()
	excluded, excludeErr := target.ParseExclusions(p.exclude)
	accepted, acceptErr := p.accept.Resolve()
	errs := []error{err, errors.Wrap(excludeErr, "--exclude"), acceptErr, flags.Positive("timeout", p.timeout)}
	if len(args) > 0 {
		errs = append(errs, errors.Errorf("preflight is about the whole cluster, and takes no argument such as %s", text.Quote(args[0])))
	}
	if !slices.Contains([]string{"", "json", "yaml"}, p.output) {
		errs = append(errs, errors.Errorf("--output: %s is neither json nor yaml", text.Quote(p.output)))
	}
	if err := command.Aggregate(errs...); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(cmd.Context(), p.timeout, errors.Errorf("the --timeout of %s has passed", p.timeout))
	defer cancel()
	ctx, client, err := p.Connect(ctx, config)
	if err != nil {
		return err
	}
	r, err := read(ctx, client, excluded, accepted)
	if ctx.Err() != nil {
		return errors.Wrap(context.Cause(ctx), "stopped without a result")
	} else if err != nil {
		return err
	}
	r.Context, _ = p.Contexts()
	r.OK = !r.isIncomplete() && len(r.Problems) == 0 && (!p.strict || len(r.Notes) == 0)

	switch out := cmd.OutOrStdout(); p.output {
	case "json":
		err = finding.WriteJSON(out, r)
	case "yaml":
		err = finding.WriteYAML(out, r)
	default:
		r.print(finding.Page{Writer: out, Width: command.Width(out)})
	}
	switch {
	case err != nil || r.OK:
		return errors.Wrap(err, "printing")
	case r.hasGaps || r.isIncomplete() && len(r.Problems) == 0:
		return errors.New("not everything could be read or decided")
	}
	return command.ErrReported
}

func read(ctx context.Context, client *kube.Client, excluded target.Exclusions, accepted target.Acceptances) (preflightReport, error) {
	targets, err := diagnosis.NewLister(client).All(ctx, target.AdmissionKinds())
	if err != nil {
		return preflightReport{}, err
	}
	analysis, inventory := diagnosis.ReadColdStart(ctx, client, targets, coldstart.Everything)
	r := newReport(analysis, inventory, excluded, accepted)
	r.Time, r.Server = client.Now().UTC().Truncate(time.Second), client.Config.Host
	return r, nil
}
