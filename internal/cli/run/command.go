// Package run is the run command. It turns the daemon's flags into a daemon.Config, and calls daemon.Run.
package run

import (
	"flag"
	"fmt"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/daemon"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/injector"
)

const help = `Run the daemon, which keeps the CA bundles of annotated targets up to date until it is stopped.

Examples:
  cainjector run --verify-interval=5m --retain=until-unused
  cainjector run --kubeconfig=admin.conf --leader-elect=false`

// commonFlags are the daemon's flags that the root command's help shows.
var commonFlags = []string{"kubeconfig", "leader-election-namespace", "namespace", "retain", "distrust", "verify-interval"}

type daemonFlags struct {
	flags.Common
	election electionFlags
	servers  serverFlags

	workers, maxWatches, maxWatchesPerNamespace int
	resyncPeriod                                time.Duration
	sourceWatch                                 string
	verifyThroughAPIServer                      bool
}

// NewCommand returns the run command. Its help lists all of the daemon's flags.
func NewCommand() *cobra.Command {
	cmd, groups := newCommand("run", help)
	command.SetUp(cmd, groups)
	command.RejectArguments(cmd)
	return cmd
}

// NewRootCommand returns a root command that runs the daemon, as cert-manager's injector does. It takes all of the daemon's
// flags, and its help lists only the common flags.
func NewRootCommand(help string) *cobra.Command {
	const commonGroup = "common daemon"
	cmd, groups := newCommand("cainjector", help)
	common := groups.FlagSet(commonGroup)
	command.SetUp(cmd, groups, commonGroup, "general")
	for _, name := range commonFlags {
		common.AddFlag(cmd.Flags().Lookup(name))
	}
	command.RejectArguments(cmd)
	return cmd
}

func newCommand(use, help string) (*cobra.Command, cliflag.NamedFlagSets) {
	var (
		d      daemonFlags
		groups cliflag.NamedFlagSets
	)
	d.addTo(&groups)
	wantsVersion := groups.FlagSet("general").Bool("version", false, "Print the version.")

	cmd := &cobra.Command{Use: use, Short: "Run the daemon", Long: help, ValidArgsFunction: cobra.NoFileCompletions}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *wantsVersion {
			return command.PrintVersion(cmd, nil)
		}
		return d.run(cmd)
	}
	return cmd, groups
}

func (d *daemonFlags) run(cmd *cobra.Command) error {
	config, err := d.resolve(cmd.Flags())
	if err != nil {
		return err
	}
	if err := d.StartLogging(); err != nil {
		return err
	}
	if err := daemon.Run(cmd.Context(), config); err != nil {
		klog.ErrorS(nil, fmt.Sprint("Exiting: ", err))
		return command.ErrReported
	}
	return nil
}

func (d *daemonFlags) addTo(groups *cliflag.NamedFlagSets) {
	injection := groups.FlagSet("injection")
	d.Plan.AddOwnershipTo(injection)
	injection.DurationVar(&d.Plan.AuditInterval, "audit-interval", 0,
		"How often to audit the bundles of the targets that have no annotation. 0 means never.")

	injection.BoolVar(&d.verifyThroughAPIServer, "verify-through-apiserver", false,
		"When checking servers, also connect to each Pod through the API server. This needs the right to get pods/proxy.")
	fs := groups.FlagSet("capacity")
	fs.StringVar(&d.sourceWatch, "source-watch", "auto",
		"How to watch sources: by-name opens a watch for each source object. "+
			"auto does so for up to 200 objects of a resource, and beyond that uses one watch of metadata.")
	fs.IntVar(&d.workers, "workers", injector.DefaultWorkers, "How many targets of each kind are handled at once.")
	fs.DurationVar(&d.resyncPeriod, "resync-period", injector.DefaultResyncPeriod,
		"The longest time between two reconciles of a target. A reconcile costs no request.")
	fs.IntVar(&d.maxWatches, "max-watches", injector.DefaultMaxWatches, "The most source objects to watch by name.")
	fs.IntVar(&d.maxWatchesPerNamespace, "max-watches-per-namespace", injector.DefaultMaxWatchesPerNamespace,
		"The most source objects to watch for the targets in one namespace.")

	d.election.addTo(groups.FlagSet("leader election"))
	d.servers.addTo(groups.FlagSet("metrics and probes"))
	d.AddTo(groups, "namespace")
	d.Plan.AddChecksTo(injection)
	addRetiredKlogFlagsTo(groups.FlagSet("logging"))
}

// addRetiredKlogFlagsTo adds the klog flags that cert-manager's injector still accepts, so that an existing Deployment may
// pass them.
func addRetiredKlogFlagsTo(fs *pflag.FlagSet) {
	retired := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(retired)
	retired.VisitAll(func(f *flag.Flag) {
		if fs.Lookup(f.Name) == nil {
			fs.String(f.Name, "", "")
			fs.Lookup(f.Name).NoOptDefVal = pflag.PFlagFromGoFlag(f).NoOptDefVal
			_ = fs.MarkDeprecated(f.Name, "it has no effect: logs go to standard error") // The flag exists.
		}
	})
}

func (d *daemonFlags) resolve(fs *pflag.FlagSet) (daemon.Config, error) {
	env, err := d.Resolve(fs)
	election, electionErr := d.election.resolve(fs, env.Namespace)
	s := env.Settings
	options := injector.Options{
		Sources: s.BuiltinSources(env.Config), Namespaces: s.Scope.Namespaces, IgnoreNamespaces: s.Scope.Ignored,
		Retention: s.Retention, Distrust: s.Distrust,
		ReleaseOwnership: s.ReleaseOwnership, Workers: d.workers, ResyncPeriod: d.resyncPeriod,
		WatchByName: d.sourceWatch == "by-name", MaxWatches: d.maxWatches, MaxWatchesPerNamespace: d.maxWatchesPerNamespace,
		VerifyInterval: s.VerifyInterval, AuditInterval: s.AuditInterval, VerifyThroughAPIServer: d.verifyThroughAPIServer, Exclude: s.Exclude,
		RestartStaleServers: injector.RestartMode(s.RestartMode), RestartDelay: s.RestartDelay,
	}
	for _, kind := range s.EnabledKinds() {
		options.Kinds = append(options.Kinds, (*injector.Kind)(kind))
	}
	config := daemon.Config{REST: env.Config, Injector: options, Election: election, Settings: s.Announced()}
	serversErr := d.servers.resolve(&config)
	return config, command.Aggregate(err, electionErr, serversErr, d.check(options),
		flags.NotNegative("audit-interval", d.Plan.AuditInterval),
		flags.Positive("workers", d.workers),
		flags.Positive("resync-period", d.resyncPeriod),
		flags.Positive("max-watches", d.maxWatches),
		flags.Positive("max-watches-per-namespace", d.maxWatchesPerNamespace),
	)
}

// check returns an error for each option that needs another option, or has an unknown value.
func (d *daemonFlags) check(options injector.Options) error {
	var errs []error
	needsChecks := func(given bool, flag, why string) {
		if given && options.VerifyInterval == 0 {
			errs = append(errs, errors.Errorf("%s needs --verify-interval, %s", flag, why))
		}
	}
	needsChecks(options.Retention == bundle.RetainUntilUnused(), "--retain=until-unused", "to see which CAs the servers use")
	needsChecks(options.RestartStaleServers != injector.RestartNever, "--restart-stale-servers", "to see what the servers present")
	needsChecks(options.VerifyThroughAPIServer, "--verify-through-apiserver", "since it is part of those checks")
	if d.sourceWatch != "auto" && d.sourceWatch != "by-name" {
		errs = append(errs, errors.Errorf("--source-watch is %q and must be auto or by-name", d.sourceWatch))
	}
	return command.Aggregate(errs...)
}
