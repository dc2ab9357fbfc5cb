package reconcile

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/target"
)

// targetDesc describes a metric of one target. The labels avoid "namespace", which Prometheus uses for the namespace of the
// scraped Pod.
func targetDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"kind", "target_namespace", "target"}, labels...), nil)
}

var (
	statusDesc = targetDesc("cainjector_target_status", "The state of each annotated target, and the reason if it is not injected. Always 1.",
		"state", "reason")
	warningDesc = targetDesc("cainjector_target_warning", "Each warning that stands against a target. Always 1.", "reason")
	expiryDesc  = targetDesc("cainjector_target_ca_expiry_timestamp_seconds",
		"When the last certificate in the target's source expires, or in the bundle of an unmanaged one.")
	retiredDesc = targetDesc("cainjector_target_retired_cas", "The number of certificates that the target holds and its source does not.")
	failureDesc = targetDesc("cainjector_target_calls_fail_timestamp_seconds",
		"When calls to the target's servers will start to fail if nothing changes.")
	renewalDesc = targetDesc("cainjector_target_renewal_due_timestamp_seconds",
		"When the certificate behind that forecast should have been renewed.")
)

// Summary describes a target after its latest reconcile. The metrics and the readiness probe read it.
type Summary struct {
	state                         plan.State
	reason                        finding.Reason
	warnings                      []finding.Reason
	caExpiry, failsAt, renewalDue time.Time
	// retired counts the certificates that the target holds and its source does not. It is nil if that is not known.
	retired *int
}

func summarize(o outcome, warnings []*finding.Finding) *Summary {
	s := &Summary{state: o.state, caExpiry: o.ca.Certificates.Expiry(), failsAt: o.servers.FailsAt, renewalDue: o.servers.RenewalDue}
	if d := o.decision; d != nil && len(o.ca.Certificates) > 0 {
		content := d.Target.Content
		if o.written != nil {
			content = o.written.Result
		}
		s.retired = new(len(content.Certificates().Without(o.ca.Certificates)))
	}
	if o.problem != nil && s.state != plan.StateInjected {
		s.reason = o.problem.Reason
	}
	for _, warning := range warnings {
		if finding.Lookup(warning.Reason).Reach >= finding.Series {
			s.warnings = append(s.warnings, warning.Reason)
		}
	}
	slices.Sort(s.warnings)
	s.warnings = slices.Compact(s.warnings)
	return s
}

// settled reports whether the target has been injected, or has a reported reason not to be.
func (s *Summary) settled() bool {
	return s != nil && (s.state == plan.StateInjected || s.state == plan.StateNothingToInject || s.reason != "")
}

// UnmanagedSummary returns the summary of a target that is only audited.
func UnmanagedSummary(audit []*finding.Finding, caExpiry time.Time, servers ServerFindings) *Summary {
	s := summarize(outcome{state: plan.StateUnmanaged, servers: servers}, slices.Concat(servers.Warnings, audit))
	s.caExpiry = caExpiry
	return s
}

// Summaries returns the summary of each target that has been reconciled.
func (r *Reconciler) Summaries() map[types.NamespacedName]*Summary {
	summaries := map[types.NamespacedName]*Summary{}
	for key, state := range r.states.snapshot() {
		if s := state.summary.Load(); s != nil {
			summaries[key] = s
		}
	}
	return summaries
}

// Unsettled returns the first of keys whose target has been neither injected nor refused. It returns false if all are
// settled.
func (r *Reconciler) Unsettled(keys []types.NamespacedName) (types.NamespacedName, bool) {
	states := r.states.snapshot()
	for _, key := range keys {
		if state := states[key]; state == nil || !state.summary.Load().settled() {
			return key, true
		}
	}
	return types.NamespacedName{}, false
}

// StartedBefore returns a target whose reconcile began before limit and is still running. It returns false if there is no
// such target.
func (r *Reconciler) StartedBefore(limit time.Time) (types.NamespacedName, bool) {
	for key, state := range r.states.snapshot() {
		if started := state.started.Load(); started != nil && started.Before(limit) {
			return key, true
		}
	}
	return types.NamespacedName{}, false
}

// Collect sends a target's series.
func (s *Summary) Collect(series chan<- prometheus.Metric, kind *target.Kind, key types.NamespacedName) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		series <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value,
			append([]string{kind.Name(), key.Namespace, key.Name}, labels...)...)
	}
	timestamp := func(desc *prometheus.Desc, t time.Time) {
		if !t.IsZero() {
			gauge(desc, float64(t.Unix()))
		}
	}
	if s.state != plan.StateUnmanaged { // Alerts take any other state than Injected for a failure to inject.
		gauge(statusDesc, 1, string(s.state), string(s.reason))
	}
	for _, warning := range s.warnings {
		gauge(warningDesc, 1, string(warning))
	}
	if s.retired != nil {
		gauge(retiredDesc, float64(*s.retired))
	}
	timestamp(expiryDesc, s.caExpiry)
	timestamp(failureDesc, s.failsAt)
	timestamp(renewalDesc, s.renewalDue)
}
