package daemon

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
)

// leaderlessPeriod is how often whileLeaderless checks the remembered state of the Lease. The check makes no request.
const leaderlessPeriod = time.Second

// leaderless reports whether the Lease cannot be written, and a recent read has shown that no replica renews it.
func (l *leaseLock) leaderless() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	holder := l.record.HolderIdentity
	unrenewed := holder == "" || holder == l.Identity() || l.read.Sub(l.changed) >= time.Duration(l.record.LeaseDurationSeconds)*time.Second
	return l.writes.err != nil && l.lapsed() && unrenewed && l.reads.err == nil && l.clock.Since(l.read) < l.duration
}

// whileLeaderless calls add for each period in which leaderless is true, until ctx ends.
func (l *leaseLock) whileLeaderless(ctx context.Context, add func(spell context.Context, leaderless func() bool)) {
	await := func(want bool) bool {
		reached := func(context.Context) (bool, error) { return l.leaderless() == want, nil }
		return wait.PollUntilContextCancel(ctx, leaderlessPeriod, false, reached) == nil
	}
	logger := klog.FromContext(ctx).WithValues("lease", l.Describe())
	for await(true) {
		logger.Error(nil, "The lease cannot be written and nobody renews it; adding CAs without it, in case a webhook is in the way")
		spell, end := context.WithCancel(ctx)
		var adding sync.WaitGroup
		adding.Go(func() { add(spell, l.leaderless) })
		await(false)
		end()
		adding.Wait()
		logger.Info("No longer writing without the lease")
	}
}
