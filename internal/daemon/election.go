package daemon

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/klog/v2"
)

// Election names the Lease that replicas compete for, and sets the timing of the election.
type Election struct {
	// Enabled is false for a replica that always leads. That replica uses the Lease only as the record of revocations.
	Enabled                                   bool
	Namespace, Name                           string
	LeaseDuration, RenewDeadline, RetryPeriod time.Duration
}

// run campaigns until ctx ends, and calls lead for each term. lead must return only once it has stopped writing.
func (e Election) run(ctx context.Context, lease *leaseLock, lead func(context.Context)) error {
	logger := klog.FromContext(ctx).WithValues("lease", lease.Describe())
	lease.logger = logger
	logger.Info("Campaigning for the lease", "identity", lease.Identity())

	for ctx.Err() == nil {
		if err := e.campaign(ctx, lease, func(term context.Context) {
			logger.Info("Leading")
			lead(klog.NewContext(term, klog.FromContext(ctx))) // term carries the elector's logger, which discards everything.
			if ctx.Err() == nil {
				logger.Error(nil, "Lost the lease; writing has stopped until it is won again")
			}
		}); err != nil {
			return err
		}
	}

	// client-go's ReleaseOnCancel would release the Lease before the writes have stopped.
	if err := lease.release(context.WithoutCancel(ctx)); err != nil {
		logger.Error(err, "Cannot release the lease; another replica takes over when it expires")
	}
	return nil
}

// campaign runs for one term, and returns when the term is over or ctx ends. client-go's elector cannot be reused for a
// second term.
func (e Election) campaign(ctx context.Context, lease *leaseLock, lead func(context.Context)) error {
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Name:          e.Name,
		Lock:          lease,
		LeaseDuration: e.LeaseDuration,
		RenewDeadline: e.RenewDeadline,
		RetryPeriod:   e.RetryPeriod,
		Callbacks:     leaderelection.LeaderCallbacks{OnStartedLeading: func(term context.Context) { won <- term }, OnStoppedLeading: func() {}},
	})
	if err != nil {
		return errors.Wrap(err, "setting up leader election")
	}

	// The elector would log every failed attempt. The lock logs only when the failure changes.
	ctx, depose := context.WithCancel(klog.NewContext(ctx, logr.Discard()))
	defer depose()
	over := make(chan struct{})
	go func() {
		defer close(over)
		elector.Run(ctx)
	}()

	select {
	case term := <-won:
		// The elector would go on leading until its renew deadline, even after it has seen a successor.
		lease.onLeaseLost(depose)
		defer lease.onLeaseLost(nil)
		lead(term)
	case <-over:
	}
	<-over
	return nil
}
