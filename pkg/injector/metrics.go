package injector

import (
	"maps"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cainjector/cainjector/internal/inject/reconcile"
)

var (
	kindDesc = prometheus.NewDesc("cainjector_kind_watched", "1 if the targets of a kind are being watched, 0 if that fails.",
		[]string{"kind"}, nil)
	watchesDesc    = prometheus.NewDesc("cainjector_source_watches", "The number of source objects being watched.", nil, nil)
	leaderDesc     = prometheus.NewDesc("cainjector_leader", "1 if this replica is the one that writes, 0 if not.", nil, nil)
	leaderlessDesc = prometheus.NewDesc("cainjector_leaderless",
		"1 while nobody can lead, so that this replica adds CAs without a lease.", nil, nil)
)

// collector reads the gauges from the injector at each scrape, so a deleted target leaves no series behind.
type collector struct {
	*Injector
	writes *reconcile.Metrics
}

func (m collector) Describe(descs chan<- *prometheus.Desc) {
	m.writes.Describe(descs)
	m.monitor.Describe(descs)
	for _, desc := range []*prometheus.Desc{kindDesc, watchesDesc, leaderDesc, leaderlessDesc} {
		descs <- desc
	}
}

func (m collector) Collect(series chan<- prometheus.Metric) {
	m.writes.Collect(series)
	m.monitor.Collect(series)
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		series <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	gauge(watchesDesc, float64(m.pool.Len()))
	gauge(leaderlessDesc, oneIf(m.addGate.Active()))
	gauge(leaderDesc, oneIf(m.gate.Active()))
	for _, c := range m.controllers {
		gauge(kindDesc, oneIf(c.cache.Err() == nil), c.kind.Name())
		summaries := m.monitor.Auditor.Summaries(c.kind)
		maps.Copy(summaries, c.reconciler.Summaries()) // For a target that was annotated since the audit, the reconciler wins.
		for key, s := range summaries {
			s.Collect(series, c.kind, key)
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
