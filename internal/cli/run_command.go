package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/daemon"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/injector"
)

const runHelp = `Run the daemon, which keeps the CA bundles of annotated targets up to date until it is stopped.`

type daemonFlags struct {
	commonFlags
	election electionFlags
	servers  serverFlags

	releaseOwnership                            []string
	workers, maxWatches, maxWatchesPerNamespace int
	resyncPeriod                                time.Duration
	sourceWatch                                 string
	verifyThroughAPIServer                      bool
}

// newDaemonCommand returns a command that runs the daemon.
func newDaemonCommand(use, help string) *cobra.Command {
	var (
		d      daemonFlags
		groups cliflag.NamedFlagSets
	)
	d.addTo(&groups)
	wantsVersion := groups.FlagSet("general").Bool("version", false, "Print the version.")

	cmd := &cobra.Command{Use: use, Short: "Run the daemon", Long: help, ValidArgsFunction: cobra.NoFileCompletions}
	setUp(cmd, groups)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *wantsVersion {
			return printVersion(cmd, nil)
		}
		return d.run(cmd, args)
	}
	return cmd
}

func (d *daemonFlags) run(cmd *cobra.Command, args []string) error {
	var errs []error
	for _, arg := range args {
		errs = append(errs, errors.Errorf("unexpected argument %q; --help lists the commands, and a boolean flag is written --flag=false", arg))
	}
	config, err := d.resolve(cmd.Flags())
	if err := aggregate(append(errs, err)...); err != nil {
		return err
	}
	if err := d.startLogging(); err != nil {
		return err
	}
	if err := daemon.Run(cmd.Context(), config); err != nil {
		klog.ErrorS(nil, fmt.Sprint("Exiting: ", err))
		return errReported
	}
	return nil
}

func (d *daemonFlags) addTo(groups *cliflag.NamedFlagSets) {
	groups.FlagSet("injection").StringSliceVar(&d.releaseOwnership, "release-ownership", []string{injector.KindCustomResourceDefinition},
		"The kinds whose field ownership is given up after a write, in the form of --controllers. Empty means none.")

	groups.FlagSet("injection").DurationVar(&d.plan.auditInterval, "audit-interval",
		0, "How often to audit the bundles of the targets that have no annotation. 0 means never.")

	groups.FlagSet("injection").BoolVar(&d.verifyThroughAPIServer, "verify-through-apiserver",
		false, "Have the API server reach each Pod too, when servers are checked. It needs the right to get pods/proxy.")
	flags := groups.FlagSet("capacity")
	flags.StringVar(&d.sourceWatch, "source-watch", "auto",
		"by-name watches each source object by its name. auto does so for up to 200 of one resource, and beyond that uses one watch of metadata.")
	flags.IntVar(&d.workers, "workers", injector.DefaultWorkers, "How many targets of each kind are handled at once.")
	flags.DurationVar(&d.resyncPeriod, "resync-period", injector.DefaultResyncPeriod,
		"The longest time between two reconciles of a target. A reconcile costs no request.")
	flags.IntVar(&d.maxWatches, "max-watches", injector.DefaultMaxWatches, "The most source objects to watch by name.")
	flags.IntVar(&d.maxWatchesPerNamespace, "max-watches-per-namespace",
		injector.DefaultMaxWatchesPerNamespace, "The most source objects to watch for the targets in one namespace.")

	d.election.addTo(groups.FlagSet("leader election"))
	d.servers.addTo(groups.FlagSet("metrics and probes"))
	d.commonFlags.addTo(groups)
}

func (d *daemonFlags) resolve(flags *pflag.FlagSet) (daemon.Config, error) {
	env, err := d.commonFlags.resolve(flags)
	election, electionErr := d.election.resolve(flags, env.namespace)
	config := daemon.Config{REST: env.config, Injector: env.options, Election: election, Settings: d.plan.settings(env.options)}
	serversErr := d.servers.resolve(&config)

	release, options := gate(d.releaseOwnership), &config.Injector
	options.ReleaseOwnership = slices.DeleteFunc(kindNames(env.kinds), func(name string) bool { return !release.enabled(name) })
	options.Workers, options.ResyncPeriod = d.workers, d.resyncPeriod
	options.WatchByName, options.VerifyThroughAPIServer = d.sourceWatch == "by-name", d.verifyThroughAPIServer
	options.MaxWatches, options.MaxWatchesPerNamespace = d.maxWatches, d.maxWatchesPerNamespace
	return config, aggregate(err, electionErr, serversErr, d.check(*options),
		release.check("release-ownership", kindNames(env.kinds)),
		notNegative("audit-interval", d.plan.auditInterval),
		positive("workers", d.workers),
		positive("resync-period", d.resyncPeriod),
		positive("max-watches", d.maxWatches),
		positive("max-watches-per-namespace", d.maxWatchesPerNamespace),
	)
}

// check reports the options that need another.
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
	return aggregate(errs...)
}

func positive[T int | time.Duration](flag string, value T) error {
	if value <= 0 {
		return errors.Errorf("--%s is %v and must be more than zero", flag, value)
	}
	return nil
}

func notNegative(flag string, value time.Duration) error {
	if value < 0 {
		return errors.Errorf("--%s is %v and must not be negative", flag, value)
	}
	return nil
}

// settings returns what the daemon announces of the flags, which resolved to options.
func (p planFlags) settings(options injector.Options) daemon.Settings {
	return daemon.Settings{
		Sources:             slices.DeleteFunc(sourceNames(), func(name string) bool { return !p.sourceEnabled(name) }),
		Controllers:         kindNames(options.Kinds),
		ExtraKinds:          p.declarations,
		Namespaces:          options.Namespaces,
		IgnoreNamespaces:    options.IgnoreNamespaces,
		Retain:              options.Retention.String(),
		Distrust:            p.distrust,
		VerifyInterval:      metav1.Duration{Duration: options.VerifyInterval},
		AuditInterval:       metav1.Duration{Duration: options.AuditInterval},
		RestartStaleServers: p.restartMode,
		RestartDelay:        metav1.Duration{Duration: p.restartDelay},
	}
}
