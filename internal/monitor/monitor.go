// Package monitor runs the leader's periodic tasks: the checks of servers, the audit of unmanaged targets, and the restarts
// of stale servers.
//
// Package injector starts a Monitor for each term as leader. The Monitor calls package diagnosis, remembers which findings
// last, and hands those findings to package reconcile, which reports them.
package monitor

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/pkg/errors"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/diagnosis"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
)

var lastRoundDesc = prometheus.NewDesc("cainjector_loop_last_round_timestamp_seconds",
	"When each of the leader's loops last finished a round.", []string{"loop"}, nil)

// Config configures a Monitor.
type Config struct {
	Checker diagnosis.Checker
	// Finder lists the targets of Kinds for the audit.
	Finder targetclient.Finder
	Kinds  []*target.Kind
	// VerifyInterval and AuditInterval turn their loop off if they are zero.
	VerifyInterval, AuditInterval time.Duration
	// Changed is called after each check of an annotated target. It must not block.
	Changed func(resolve.ObjectID)
	Gate    *reconcile.LeaderGate
	Events  reconcile.EventRecorder
	Clock   clock.Clock
}

// Monitor runs the loops that are turned on. A loop that is turned off reports no findings.
type Monitor struct {
	Verifier  *Verifier
	Auditor   *Auditor
	Restarter *Restarter
	loops     map[*loop]func(context.Context)
	// running is held while the loops run, so that Run and Observe do not overlap. A replica can win the Lease before it has
	// noticed that it is no longer leaderless.
	running sync.Mutex
}

// New returns a monitor that makes no request until Run or Observe is called.
func New(c Config) *Monitor {
	annotated, audited := newVerifier("verify", c), newVerifier("verify-unmanaged", c)
	m := &Monitor{Verifier: annotated, Auditor: newAuditor(c, audited), Restarter: newRestarter(c, annotated, audited)}
	m.loops = map[*loop]func(context.Context){&annotated.loop: annotated.run, &m.Restarter.loop: m.Restarter.run}
	if c.AuditInterval > 0 {
		m.loops[&m.Auditor.loop], m.loops[&audited.loop] = m.Auditor.run, audited.run
	}
	maps.DeleteFunc(m.loops, func(l *loop, _ func(context.Context)) bool { return l.interval == 0 })
	return m
}

// Run runs the loops until ctx ends. It then drops their findings, which would otherwise go stale.
func (m *Monitor) Run(ctx context.Context) {
	m.run(ctx, m.loops)
}

// Observe is like Run, but restarts nothing. It is for a replica that finds that no replica leads.
func (m *Monitor) Observe(ctx context.Context) {
	loops := maps.Clone(m.loops)
	delete(loops, &m.Restarter.loop)
	m.run(ctx, loops)
}

func (m *Monitor) run(ctx context.Context, loops map[*loop]func(context.Context)) {
	m.running.Lock()
	defer m.running.Unlock()
	var running sync.WaitGroup
	for l, run := range loops {
		running.Go(func() {
			run(ctx)
			l.due.Store(nil)
			l.lastRound.Store(nil)
		})
	}
	<-ctx.Done()
	running.Wait()
	m.Verifier.reset()
	m.Auditor.reset()
}

// Healthy returns an error if a loop has stalled.
func (m *Monitor) Healthy(now time.Time) error {
	for l := range m.loops {
		if due := l.due.Load(); due != nil && now.Sub(*due) > stalledAfter {
			return errors.Errorf("the %s loop has been stalled since %s", l.name, verify.FormatTime(*due))
		}
	}
	return nil
}

// Describe implements prometheus.Collector.
func (m *Monitor) Describe(descs chan<- *prometheus.Desc) {
	descs <- lastRoundDesc
	descs <- cycleDesc
	m.Restarter.restarts.Describe(descs)
}

// Collect implements prometheus.Collector.
func (m *Monitor) Collect(series chan<- prometheus.Metric) {
	m.Auditor.collectCycles(series)
	m.Restarter.restarts.Collect(series)
	for l := range m.loops {
		if last := l.lastRound.Load(); last != nil {
			series <- prometheus.MustNewConstMetric(lastRoundDesc, prometheus.GaugeValue, float64(last.Unix()), l.name)
		}
	}
}
