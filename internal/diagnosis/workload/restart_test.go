package workload

import (
	"testing"
	"time"
)

func TestARestartEndsWithItsRolloutOrItsDeadline(t *testing.T) {
	for name, c := range map[string]struct {
		workload Workload
		age      time.Duration
		want     bool
	}{
		"finished":                          {Workload{Available: true}, time.Second, false},
		"updated, and not yet available":    {Workload{}, time.Second, true},
		"within ten minutes":                {Workload{RollingOut: true, Available: true}, 10*time.Minute - time.Second, true},
		"after ten minutes":                 {Workload{RollingOut: true}, 10 * time.Minute, false},
		"within a Deployment's own":         {Workload{RollingOut: true, HasDeadline: true}, time.Hour, true},
		"past a Deployment's own":           {Workload{RollingOut: true, HasDeadline: true, DeadlineExceeded: true}, time.Minute, false},
		"recorded with a time far too late": {Workload{RollingOut: true, HasDeadline: true}, -time.Hour, false},
	} {
		c.workload.Restarts.Time = time.Unix(1e9, 0)
		if got := c.workload.Restarting(c.workload.Restarts.Time.Add(c.age)); got != c.want {
			t.Errorf("%s: Restarting is %t", name, got)
		}
	}
}
