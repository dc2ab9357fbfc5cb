package cli

import (
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/daemon"
	"github.com/cainjector/cainjector/internal/version"
	"github.com/cainjector/cainjector/pkg/injector"
)

const daemonHelp = `cainjector keeps the caBundle of admission webhooks, APIServices and CRD conversion webhooks
in step with the CA that an annotation on each names.

Commands:
  cainjector status    Show how each target stands, and how to fix what is wrong`

type daemonFlags struct {
	commonFlags
	election electionFlags
	servers  serverFlags

	releaseOwnership                            []string
	workers, maxWatches, maxWatchesPerNamespace int
	resyncPeriod                                time.Duration
}

func newDaemonCommand() *cobra.Command {
	var (
		d      daemonFlags
		groups cliflag.NamedFlagSets
	)
	d.addTo(&groups)
	printVersion := groups.FlagSet("general").Bool("version", false, "Print the version.")

	cmd := &cobra.Command{Use: "cainjector", Long: daemonHelp}
	setUp(cmd, groups, func(args []string, wrong *mistakes) error {
		if *printVersion {
			cmd.Printf("cainjector %s (%s, %s/%s)\n", version.Get(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return nil
		}
		for _, arg := range args {
			wrong.addf("unexpected argument %q; the only command is status, and a boolean flag is written --flag=false", arg)
		}
		config := d.resolve(cmd.Flags(), wrong)
		if err := wrong.err(); err != nil {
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
	})
	return cmd
}

func (d *daemonFlags) addTo(groups *cliflag.NamedFlagSets) {
	groups.FlagSet("injection").StringSliceVar(&d.releaseOwnership, "release-ownership", []string{injector.KindCustomResourceDefinition},
		"The kinds whose field ownership is given up after a write, in the form of --controllers. Empty means none.")

	flags := groups.FlagSet("capacity")
	flags.IntVar(&d.workers, "workers", injector.DefaultWorkers, "How many targets of each kind are handled at once.")
	flags.DurationVar(&d.resyncPeriod, "resync-period", injector.DefaultResyncPeriod, "The longest time between two looks at a target. A look costs no request.")
	flags.IntVar(&d.maxWatches, "max-watches", injector.DefaultMaxWatches, "The most source objects to watch.")
	flags.IntVar(&d.maxWatchesPerNamespace, "max-watches-per-namespace", injector.DefaultMaxWatchesPerNamespace, "The most source objects to watch for the targets in one namespace.")

	d.election.addTo(groups.FlagSet("leader election"))
	d.servers.addTo(groups.FlagSet("metrics and probes"))
	d.commonFlags.addTo(groups)
	addDynamicServingTo(groups.FlagSet(compatibleGroup))
}

func (d *daemonFlags) resolve(flags *pflag.FlagSet, wrong *mistakes) daemon.Config {
	env := d.commonFlags.resolve(flags, wrong)
	config := daemon.Config{REST: env.config, Injector: env.options, Election: d.election.resolve(env.namespace, wrong)}
	d.servers.resolve(&config, wrong)
	refuseDynamicServing(flags, wrong)

	release := gate(d.releaseOwnership)
	release.check("release-ownership", kindNames(env.kinds), wrong)
	options := &config.Injector
	options.ReleaseOwnership = slices.DeleteFunc(kindNames(env.kinds), func(name string) bool { return !release.enabled(name) })
	options.Workers = positive("workers", d.workers, wrong)
	options.ResyncPeriod = positive("resync-period", d.resyncPeriod, wrong)
	options.MaxWatches = positive("max-watches", d.maxWatches, wrong)
	options.MaxWatchesPerNamespace = positive("max-watches-per-namespace", d.maxWatchesPerNamespace, wrong)
	return config
}

func positive[T int | time.Duration](flag string, value T, wrong *mistakes) T {
	if value <= 0 {
		wrong.addf("--%s is %v and must be more than zero", flag, value)
	}
	return value
}
