package run

import (
	"cmp"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/leaderelection"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/cli/flags"
	"github.com/cainjector/cainjector/internal/daemon"
	"github.com/cainjector/cainjector/internal/lease"
)

type electionFlags struct {
	daemon.Election
}

func (e *electionFlags) addTo(fs *pflag.FlagSet) {
	fs.BoolVar(&e.Enabled, "leader-elect", true, "Write only while holding a Lease, so that several replicas can run.")
	fs.StringVar(&e.Namespace, "leader-election-namespace", "",
		"The Lease's namespace. The default is the namespace of the Pod or of the kubeconfig context.")
	fs.StringVar(&e.Name, "leader-election-id", lease.DefaultName, "The Lease's name.")
	fs.DurationVar(&e.LeaseDuration, "leader-election-lease-duration", 15*time.Second,
		"How long a standby waits before it replaces a silent leader.")
	fs.DurationVar(&e.RenewDeadline, "leader-election-renew-deadline", 10*time.Second,
		"How long a leader keeps writing while it cannot renew the Lease.")
	fs.DurationVar(&e.RetryPeriod, "leader-election-retry-period", 2*time.Second, "The time between attempts to take or renew the Lease.")
}

// certManagerTimings are the defaults of cert-manager's injector.
var certManagerTimings = daemon.Election{LeaseDuration: 60 * time.Second, RenewDeadline: 40 * time.Second, RetryPeriod: 15 * time.Second}

func (e *electionFlags) resolve(fs *pflag.FlagSet, ownNamespace string) (daemon.Election, error) {
	election := e.Election
	election.Namespace = cmp.Or(e.Namespace, ownNamespace)
	_, err := flags.Namespaces("leader-election-namespace", []string{election.Namespace})
	errs := []error{err}
	if len(validation.IsDNS1123Subdomain(e.Name)) > 0 {
		errs = append(errs, errors.Errorf("--leader-election-id: %q is not a valid name for a lease", e.Name))
	}

	// Timings that clash with our defaults may have been chosen to go with cert-manager's defaults, so try those for the
	// flags that were not given.
	if err := checkTimings(election); err != nil && e.Enabled {
		for flag, timing := range map[string]struct{ value, fallback *time.Duration }{
			"leader-election-lease-duration": {&election.LeaseDuration, &certManagerTimings.LeaseDuration},
			"leader-election-renew-deadline": {&election.RenewDeadline, &certManagerTimings.RenewDeadline},
			"leader-election-retry-period":   {&election.RetryPeriod, &certManagerTimings.RetryPeriod},
		} {
			if !fs.Changed(flag) {
				*timing.value = *timing.fallback
			}
		}
		if checkTimings(election) != nil {
			errs = append(errs, err)
		}
	}
	// A Lease records whole seconds. Round up, so that the Lease never seems shorter to a standby than it is.
	election.LeaseDuration = (election.LeaseDuration + time.Second - 1).Truncate(time.Second)
	return election, command.Aggregate(errs...)
}

func checkTimings(e daemon.Election) error {
	errs := []error{flags.Positive("leader-election-retry-period", e.RetryPeriod)}
	if e.RenewDeadline <= time.Duration(leaderelection.JitterFactor*float64(e.RetryPeriod)) {
		errs = append(errs, errors.Errorf("--leader-election-renew-deadline (%s) must be more than %v times --leader-election-retry-period (%s)",
			e.RenewDeadline, leaderelection.JitterFactor, e.RetryPeriod))
	}
	if e.LeaseDuration <= e.RenewDeadline {
		errs = append(errs, errors.Errorf("--leader-election-lease-duration (%s) must be more than --leader-election-renew-deadline (%s)",
			e.LeaseDuration, e.RenewDeadline))
	}
	return command.Aggregate(errs...)
}
