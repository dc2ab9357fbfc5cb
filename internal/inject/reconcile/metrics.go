package reconcile

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/cainjector/cainjector/internal/target"
)

// writePurpose says why a patch is sent. It is a label of cainjector_writes_total.
type writePurpose string

const (
	purposeBundle    writePurpose = "bundle"
	purposeOwnership writePurpose = "ownership"
)

// writeResult says how a patch ended. It is a label of cainjector_writes_total.
type writeResult string

const (
	resultSuccess  writeResult = "success"
	resultConflict writeResult = "conflict"
	resultRejected writeResult = "rejected"
	resultError    writeResult = "error"
)

// Metrics counts what the writers do.
type Metrics struct {
	writes    *prometheus.CounterVec
	conflicts *prometheus.CounterVec
	delay     prometheus.Histogram
}

// NewMetrics returns counters that start at zero for each kind.
func NewMetrics(kinds []*target.Kind) *Metrics {
	m := &Metrics{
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
		for _, why := range []writePurpose{purposeBundle, purposeOwnership} {
			for _, result := range []writeResult{resultSuccess, resultConflict, resultRejected, resultError} {
				m.writes.WithLabelValues(kind.Name(), string(why), string(result))
			}
		}
	}
	return m
}

// Describe sends the descriptions of the write metrics, and of the metrics that Summary.Collect sends.
func (m *Metrics) Describe(descs chan<- *prometheus.Desc) {
	m.writes.Describe(descs)
	m.conflicts.Describe(descs)
	m.delay.Describe(descs)
	for _, desc := range []*prometheus.Desc{statusDesc, warningDesc, expiryDesc, retiredDesc, failureDesc, renewalDesc} {
		descs <- desc
	}
}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(series chan<- prometheus.Metric) {
	m.writes.Collect(series)
	m.conflicts.Collect(series)
	m.delay.Collect(series)
}
