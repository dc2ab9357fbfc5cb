package monitor

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/inject/plan"
)

const (
	// stalledAfter is how late a loop may be. Each of its steps has a deadline, so a failure of the cluster cannot make it that late.
	stalledAfter = 15 * time.Minute
	// retryPause follows a round that was not complete, unless the interval is shorter.
	retryPause = time.Minute
)

// loop paces one thing that the leader repeats, and shows that it is still going.
type loop struct {
	name string
	// interval is the time between two rounds. It is zero for a loop that does not run.
	interval time.Duration
	clock    clock.Clock
	// wake cuts a sleep short. It may be nil.
	wake chan struct{}
	// due is when the loop should next show that it is alive. Both are nil while it does not run.
	due, lastRound atomic.Pointer[time.Time]
}

// repeat calls step until ctx ends: for a round in each interval, and in between whenever step has asked for that or the loop is woken.
func (l *loop) repeat(ctx context.Context, step func(ctx context.Context, round bool) (early time.Time, complete bool)) {
	for nextRound := l.clock.Now(); ctx.Err() == nil; {
		round := !l.clock.Now().Before(nextRound)
		l.beat()
		early, complete := step(ctx, round)
		if round && complete {
			l.lastRound.Store(new(l.clock.Now()))
			nextRound = l.clock.Now().Add(wait.Jitter(l.interval, 0.1))
		} else if round {
			nextRound = l.clock.Now().Add(min(l.interval, retryPause))
		}
		l.sleepUntil(ctx, plan.Earliest(nextRound, early))
	}
}

// backOff returns how long to wait before looking at a fault again: as long as the fault has lasted. So a quick repair is soon seen,
// and a fault that lasts costs no requests beyond those of the rounds.
func backOff(since, checked time.Time, least time.Duration) time.Duration {
	return max(least, checked.Sub(since))
}

// beat shows that the loop is alive.
func (l *loop) beat() {
	l.due.Store(new(l.clock.Now()))
}

func (l *loop) sleepUntil(ctx context.Context, end time.Time) {
	l.due.Store(&end)
	select {
	case <-ctx.Done():
	case <-l.wake:
	case <-l.clock.After(end.Sub(l.clock.Now())):
	}
}
