// Package inject is the command that makes the daemon's writes once, from outside.
package inject

import (
	"cmp"
	"context"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/text"
)

const help = `Write the CA of each annotated target that lacks it, once, with your rights and no lease.

It is for a cluster in which a webhook keeps the injector from starting, for a bootstrap, and for a job with no daemon.
It takes names as status does, and plans with the settings and the revocations on the injector's Lease.

Exit status: 0 if every target is then injected, 1 if not, 2 if the command failed.

Examples:
  cainjector inject --dry-run
  cainjector inject validate.example.com

"cainjector options" lists the flags for injection and the connection.`

const mainGroup = "inject"

// maxErrorLength bounds what is repeated of the API server's messages.
const maxErrorLength = 400

type injectFlags struct {
	flags.Common
	dryRun, leases  bool
	leaseNamespaces []string
	timeout         time.Duration
}

// NewCommand returns the inject command.
func NewCommand() *cobra.Command {
	var (
		i      injectFlags
		groups cliflag.NamedFlagSets
	)
	fs := groups.FlagSet(mainGroup)
	fs.BoolVar(&i.dryRun, "dry-run", false, "Print what would change, and write nothing.")
	fs.StringSliceVar(&i.leaseNamespaces, "lease-namespace", nil,
		"Believe the injectors' Leases in these namespaces, without confirming them.")
	fs.BoolVar(&i.leases, "leases", true, "Read the Leases, which record what is revoked. Give false only where no daemon has ever run.")
	fs.DurationVar(&i.timeout, "timeout", 5*time.Minute, "How long the command may take.")
	i.AddTo(&groups, "source-namespaces")
	i.AddKubectlFlagsTo(groups.FlagSet("connection"))

	cmd := &cobra.Command{Use: "inject [TARGET...]", Short: "Write the CAs that are due, once, with no daemon", Long: help, RunE: i.run}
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
	inForce, err := i.inForce(ctx, cmd, client)
	for _, refusal := range client.TakeRefusals() {
		command.PrintLine(cmd.ErrOrStderr(), "Going on without an access review: "+text.ClipMiddle(refusal, maxErrorLength))
	}
	if err != nil {
		return err
	}
	adopted := i.Plan.Adopt(env.Settings, inForce, cmd.Flags())
	if len(adopted.Unknown) > 0 {
		return errors.Errorf("the injector is newer than this command, which cannot honour %s", text.List(adopted.Unknown))
	}
	config := adopted.Served().Inspection(client, inspect.Query{})
	config.Resolver.Sources = adopted.BuiltinSources(withClusterCA(ctx, client))
	if err := asked.Narrow(&config.Query, adopted.Kinds(), config.Kinds); err != nil {
		return err
	}
	done, err := i.inject(ctx, client, inspect.New(config))
	return i.report(finding.Page{Writer: cmd.OutOrStdout(), Width: command.Width(cmd.OutOrStdout())}, done, err)
}

// inForce fails if a revocation could be hidden from it.
func (i *injectFlags) inForce(ctx context.Context, cmd *cobra.Command, client *kube.Client) (lease.InForce, error) {
	if !i.leases {
		return lease.InForce{}, nil
	}
	leases, err := lease.NewReader(client, i.leaseNamespaces, false).Read(ctx)
	switch {
	case err != nil:
		return lease.InForce{}, err
	case leases.Leaders == nil:
		return lease.InForce{}, errors.New(
			"you may not list Leases, which record what is revoked; where no daemon has ever run, give --leases=false")
	case leases.RBACUnread && len(i.leaseNamespaces) == 0:
		return lease.InForce{}, errors.Errorf("the lease %s may record what is revoked, and you may not confirm it; give --lease-namespace",
			text.List(leases.UnconfirmedNames()))
	case len(leases.Unconfirmed) > 0:
		cmd.PrintErrf("Unconfirmed, and so not used: the lease %s.\n", text.List(leases.UnconfirmedNames()))
	}
	return lease.InForce{Settings: leases.InForce().Settings, Revoked: leases.AllRevoked()}, nil
}

// withClusterCA returns the connection with the CA that a daemon in a Pod would inject as the API server's.
// A user's kubeconfig may have that of a proxy instead.
func withClusterCA(ctx context.Context, client *kube.Client) *rest.Config {

	config := rest.CopyConfig(client.Config)
	if published, err := kube.Get[corev1.ConfigMap](ctx, client, metav1.NamespaceSystem, "kube-root-ca.crt"); err == nil {
		config.CAData = []byte(published.Data[corev1.ServiceAccountRootCAKey])
	}
	return config
}
