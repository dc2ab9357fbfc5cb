package injector

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/watch"
)

// purpose is why a patch is sent.
type purpose string

const (
	purposeBundle    purpose = "bundle"
	purposeOwnership purpose = "ownership"
)

// writeResult is how a patch ends.
type writeResult string

const (
	resultSuccess  writeResult = "success"
	resultConflict writeResult = "conflict"
	resultRejected writeResult = "rejected"
	resultError    writeResult = "error"
)

// A target's labels avoid "namespace", which Prometheus uses for the scraped Pod's.
func targetDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"kind", "target_namespace", "target"}, labels...), nil)
}

var (
	statusDesc  = targetDesc("cainjector_target_status", "The state of each annotated target, and the reason if it is not injected. Always 1.", "state", "reason")
	warningDesc = targetDesc("cainjector_target_warning", "Each warning that stands against a target. Always 1.", "reason")
	expiryDesc  = targetDesc("cainjector_target_ca_expiry_timestamp_seconds", "When the last certificate in the target's source expires, or in the bundle of an unmanaged one.")
	retiredDesc = targetDesc("cainjector_target_retired_cas", "The number of certificates that the target holds and its source does not.")
	failureDesc = targetDesc("cainjector_target_calls_fail_timestamp_seconds", "When calls to the target's servers will start to fail if nothing changes.")
	renewalDesc = targetDesc("cainjector_target_renewal_due_timestamp_seconds", "When the certificate behind that forecast should have been renewed.")
	kindDesc    = prometheus.NewDesc("cainjector_kind_watched", "1 if the targets of a kind are being watched, 0 if that fails.", []string{"kind"}, nil)
	watchesDesc = prometheus.NewDesc("cainjector_source_watches", "The number of source objects being watched.", nil, nil)
	leaderDesc  = prometheus.NewDesc("cainjector_leader", "1 if this replica is the one that writes, 0 if not.", nil, nil)
)

// writeMetrics counts what the writers do.
type writeMetrics struct {
	writes    *prometheus.CounterVec
	conflicts *prometheus.CounterVec
	delay     prometheus.Histogram
}

func newWriteMetrics(kinds []*target.Kind) *writeMetrics {
	m := &writeMetrics{
		writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "cainjector_writes_total",
			Help: "Patches sent to targets.",
		}, []string{"kind", "purpose", "result"}),
		conflicts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "cainjector_conflicts_total",
			Help: "Repairs of a bundle that another writer had changed.",
		}, []string{"kind"}),
		delay: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "cainjector_injection_delay_seconds",
			Help:    "Time from seeing a new certificate in a source to having written it to a target.",
			Buckets: prometheus.ExponentialBuckets(0.005, 2, 14),
		}),
	}
	// A counter that starts at zero has a rate from its first increment.
	for _, kind := range kinds {
		m.conflicts.WithLabelValues(kind.Name())
		for _, why := range []purpose{purposeBundle, purposeOwnership} {
			for _, result := range []writeResult{resultSuccess, resultConflict, resultRejected, resultError} {
				m.writes.WithLabelValues(kind.Name(), string(why), string(result))
			}
		}
	}
	return m
}

// collector reads the gauges off the controllers at each scrape, so a target's series go when it does.
type collector struct {
	*writeMetrics
	controllers []*controller
	pool        *watch.Pool
	gate        *leaderGate
	auditor     *auditor
}

func (m collector) Describe(descs chan<- *prometheus.Desc) {
	m.writes.Describe(descs)
	m.conflicts.Describe(descs)
	m.delay.Describe(descs)
	for _, desc := range []*prometheus.Desc{statusDesc, warningDesc, expiryDesc, retiredDesc, failureDesc, renewalDesc, kindDesc, watchesDesc, leaderDesc} {
		descs <- desc
	}
}

func (m collector) Collect(series chan<- prometheus.Metric) {
	m.writes.Collect(series)
	m.conflicts.Collect(series)
	m.delay.Collect(series)

	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		series <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	gauge(watchesDesc, float64(m.pool.Len()))
	gauge(leaderDesc, oneIf(m.gate.active()))
	for _, c := range m.controllers {
		gauge(kindDesc, oneIf(c.cache.Err() == nil), c.kind.Name())
		summaries := m.auditor.summaries(c.kind)
		for key, state := range c.states.snapshot() { // A target that was annotated since the audit counts as what it is now.
			if s := state.summary.Load(); s != nil {
				summaries[key] = s
			}
		}
		for key, s := range summaries {
			s.collect(series, c.kind, key)
		}
	}
}

// collect sends a target's series.
func (s *summary) collect(series chan<- prometheus.Metric, kind *target.Kind, key types.NamespacedName) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		series <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append([]string{kind.Name(), key.Namespace, key.Name}, labels...)...)
	}
	timestamp := func(desc *prometheus.Desc, t time.Time) {
		if !t.IsZero() {
			gauge(desc, float64(t.Unix()))
		}
	}
	if s.state != StateUnmanaged { // Alerts take any other state than Injected for a failure to inject.
		gauge(statusDesc, 1, string(s.state), string(s.reason))
	}
	for _, reason := range s.warnings {
		gauge(warningDesc, 1, string(reason))
	}
	if s.retired != nil {
		gauge(retiredDesc, float64(*s.retired))
	}
	timestamp(expiryDesc, s.caExpiry)
	timestamp(failureDesc, s.forecast.FailsAt)
	timestamp(renewalDesc, s.forecast.RenewalDue)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
