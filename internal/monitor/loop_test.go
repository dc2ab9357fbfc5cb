package monitor

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"
)

func TestALoopRetriesAnIncompleteRoundAndStepsBetweenRounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Minute)
		defer cancel()
		var rounds, between []time.Duration
		l, start := loop{interval: time.Hour, clock: clock.RealClock{}}, time.Now()
		l.repeat(ctx, func(_ context.Context, round bool) (early time.Time, complete bool) {
			if !round {
				between = append(between, time.Since(start))
				return time.Time{}, false
			}
			rounds = append(rounds, time.Since(start))
			return time.Now().Add(5 * time.Minute), len(rounds) == 3
		})
		expectTimes(t, "rounds", rounds, seconds(0, 60, 120))
		expectTimes(t, "steps between rounds", between, seconds(420))
		if got := l.lastRound.Load().Sub(start); got != 2*time.Minute {
			t.Errorf("the last round was at %s", got)
		}
	})
}
