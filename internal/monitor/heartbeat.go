package monitor

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
)

// stalledAfter is how late a loop may be. Each of its steps has a deadline, so a failure of the cluster cannot make it that late.
const stalledAfter = 15 * time.Minute

var lastRoundDesc = prometheus.NewDesc("cainjector_loop_last_round_timestamp_seconds",
	"When each of the leader's loops last finished a round.", []string{"loop"}, nil)

// heartbeat shows that a loop is still going. The zero value is that of one that does not run.
type heartbeat struct {
	due, lastRound atomic.Pointer[time.Time]
}

// expect says by when the loop will call it again.
func (h *heartbeat) expect(due time.Time) {
	h.due.Store(&due)
}

func (h *heartbeat) finishedRound(now time.Time) {
	h.lastRound.Store(&now)
}

func (h *heartbeat) stop() {
	h.due.Store(nil)
	h.lastRound.Store(nil)
}

// Loops are what the leader repeats. Any may be nil.
type Loops struct {
	Verifier  *Verifier
	Auditor   *Auditor
	Restarter *Restarter
}

// Run returns once ctx has ended, and they all have.
func (l Loops) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { l.Verifier.Run(ctx) })
	running.Go(func() { l.Auditor.Run(ctx) })
	running.Go(func() { l.Restarter.Run(ctx) })
	<-ctx.Done()
	running.Wait()
}

func (l Loops) heartbeats() map[string]*heartbeat {
	byName := map[string]*heartbeat{}
	if l.Verifier != nil {
		byName["verify"] = &l.Verifier.heartbeat
	}
	if l.Auditor != nil {
		if byName["audit"] = &l.Auditor.heartbeat; l.Auditor.verifier != nil {
			byName["verify-unmanaged"] = &l.Auditor.verifier.heartbeat
		}
	}
	if l.Restarter != nil {
		byName["restart"] = &l.Restarter.heartbeat
	}
	return byName
}

// Healthy returns an error if one has stalled.
func (l Loops) Healthy(now time.Time) error {
	for name, h := range l.heartbeats() {
		if due := h.due.Load(); due != nil && now.Sub(*due) > stalledAfter {
			return errors.Errorf("the %s loop has been stalled since %s", name, verify.FormatTime(*due))
		}
	}
	return nil
}

// Describe implements prometheus.Collector.
func (l Loops) Describe(descs chan<- *prometheus.Desc) {
	descs <- lastRoundDesc
	descs <- cycleDesc
	if l.Restarter != nil {
		l.Restarter.Restarts.Describe(descs)
	}
}

// Collect implements prometheus.Collector.
func (l Loops) Collect(series chan<- prometheus.Metric) {
	l.Auditor.collectCycles(series)
	for name, h := range l.heartbeats() {
		if last := h.lastRound.Load(); last != nil {
			series <- prometheus.MustNewConstMetric(lastRoundDesc, prometheus.GaugeValue, float64(last.Unix()), name)
		}
	}
	if l.Restarter != nil {
		l.Restarter.Restarts.Collect(series)
	}
}
