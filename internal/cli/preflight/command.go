// Package preflight is the command that says whether a cluster would come back from a cold start.
package preflight

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

const help = `Play a cold start: no Pod runs, and a workload starts once every fail-closed webhook in its way has.
It shows what would never start and the patch that mends it, or else the order. It changes nothing.

Exit status: 0 if the cluster would come back, 1 if not, 2 if something could not be read or decided.

"cainjector options" lists the flags for the connection.`

const mainGroup = "preflight"

type preflightFlags struct {
	flags.Common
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
	fs.StringVarP(&p.output, "output", "o", "", "The format: json or yaml.")
	fs.BoolVar(&p.strict, "strict", false, "Let notes count towards the exit status.")
	fs.DurationVar(&p.timeout, "timeout", 5*time.Minute, "How long the command may take.")
	p.Plan.NamespaceFlag = "source-namespaces"
	p.AddTo(&groups)
	p.Connection.AddKubectlFlagsTo(groups.FlagSet("connection"))

	cmd := &cobra.Command{
		Use:   "preflight",
		Short: "Find out whether the cluster would come back if every Pod stopped",
		Long:  help,
		RunE:  p.run,
	}
	command.SetUp(cmd, groups, mainGroup)
	return cmd
}

func (p *preflightFlags) run(cmd *cobra.Command, args []string) error {
	env, err := p.Resolve(cmd.Flags())
	errs := []error{err, flags.Positive("timeout", p.timeout)}
	if len(args) > 0 {
		errs = append(errs, errors.Errorf("preflight is about the whole cluster, and takes no argument such as %s", text.Quote(args[0])))
	}
	if !slices.Contains([]string{"", "json", "yaml"}, p.output) {
		errs = append(errs, errors.Errorf("--output: %s is neither json nor yaml", text.Quote(p.output)))
	}
	if err := command.Aggregate(errs...); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), p.timeout)
	defer cancel()
	if err := cmp.Or(p.StartLogging(), kube.SignIn(ctx, env.Config)); err != nil {
		return err
	}
	r, err := read(ctx, env.Config)
	if err != nil {
		return err
	}
	r.Context, _ = p.Connection.Contexts()
	incomplete := len(r.survey.Undecided)+len(r.NotChecked)+len(r.MissingRights) > 0
	r.OK = !incomplete && len(r.Problems) == 0 && (!p.strict || len(r.Notes) == 0)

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
	case incomplete:
		return errors.New("not everything could be read or decided")
	}
	return command.ErrReported
}

func read(ctx context.Context, config *rest.Config) (report, error) {
	client, err := kube.NewClient(config)
	if err != nil {
		return report{}, err
	}
	targets, err := diagnosis.ListAdmission(ctx, client)
	if err != nil {
		return report{}, errors.Wrap(err, "listing the webhook configurations")
	}
	analysis, inventory := diagnosis.ReadColdStart(ctx, client, targets, true)
	r := newReport(analysis, inventory)
	r.Time, r.Server = client.Now().UTC().Truncate(time.Second), config.Host
	return r, errors.WithStack(ctx.Err())
}
