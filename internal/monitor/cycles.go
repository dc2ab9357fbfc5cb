package monitor

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/diagnosis"
	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/target"
)

var cycleDesc = prometheus.NewDesc("cainjector_startup_cycle",
	"1 for each webhook that keeps the cluster from coming back after a cold start.",
	[]string{"kind", "target", "webhook", "reason"}, nil)

// cycleSeries holds the label values of one series of cainjector_startup_cycle.
type cycleSeries [4]string

// auditCycles looks for cycles that would block a cold start. It keeps the previous series if a read fails. If a right is
// missing, it works from the objects that it could read.
func (a *Auditor) auditCycles(ctx context.Context, targets []*target.Target) {
	analysis, inventory := diagnosis.ReadColdStart(ctx, a.finder.Client, targets, coldstart.Cycles)
	if ctx.Err() != nil {
		return
	}
	found, before := sets.New[cycleSeries](), ptr.Deref(a.cycles.Load(), nil)
	if inventory.Gaps.Any() {
		klog.FromContext(ctx).Info("The audit of a cold start is incomplete", "because", inventory.Gaps.String())
		if len(inventory.Gaps.Failed) > 0 {
			return
		}
	}
	for _, c := range analysis.Cycles {
		t, f := c.Entry()
		if !c.Undecided() && !c.NeedsRotation() && !a.excluded.Has(t.Kind, t.Key.Name) {
			problem := c.Finding()
			series := cycleSeries{t.Kind.Name(), t.Key.Name, f.Entry(), string(problem.Reason)}
			found.Insert(series)
			if !before.Has(series) {
				logFinding(ctx, t, problem)
			}
		}
	}
	a.cycles.Store(&found)
}

func (a *Auditor) collectCycles(metrics chan<- prometheus.Metric) {
	for series := range ptr.Deref(a.cycles.Load(), nil) {
		metrics <- prometheus.MustNewConstMetric(cycleDesc, prometheus.GaugeValue, 1, series[:]...)
	}
}
