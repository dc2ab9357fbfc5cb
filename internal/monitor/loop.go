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
	// stalledAfter is how late a loop may be before the liveness probe fails. Each step of a loop has a deadline, so a
	// failure of the cluster cannot make the loop that late.
	stalledAfter = 15 * time.Minute
	// retryPause is the pause after an incomplete round, unless the interval is shorter.
	retryPause = time.Minute
)

// loop paces one periodic task of the leader, and records that the task is still running.
type loop struct {
	name string
	// interval is the time between two rounds. It is zero for a loop that does not run.
	interval time.Duration
	clock    clock.Clock
	// wake ends the loop's sleep early. It may be nil.
	wake chan struct{}
	// due is when the loop should next show that it is alive, and lastRound is when it last finished a round. Both are nil
	// while the loop is not running.
	due, lastRound atomic.Pointer[time.Time]
}

// repeat calls step until ctx ends. It calls step with round set once in each interval. In between, it calls step at the
// early time that step returned, and whenever the loop is woken.
func (l *loop) repeat(ctx context.Context, step func(ctx context.Context, round bool) (early time.Time, complete bool)) {
	for nextRound := l.clock.Now(); ctx.Err() == nil; {
		round := !l.clock.Now().Before(nextRound)
		l.heartbeat()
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

// backOff returns how long to wait before checking a fault again, which is as long as the fault has lasted so far. So a
// quick repair is seen soon, and a lasting fault costs no requests beyond the regular rounds.
func backOff(since, checked time.Time, least time.Duration) time.Duration {
	return max(least, checked.Sub(since))
}

// heartbeat records that the loop is alive.
func (l *loop) heartbeat() {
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
