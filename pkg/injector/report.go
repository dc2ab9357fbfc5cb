package injector

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// warningPeriod is how often a warning is repeated while it stands.
const warningPeriod = 30 * time.Minute

// eventRecorder is the part of record.EventRecorder that reporting needs.
type eventRecorder interface {
	Event(object runtime.Object, eventType, reason, message string)
}

// reporter turns outcomes into metrics and, on the leader, into logs and Events.
type reporter struct {
	gate   *leaderGate
	events eventRecorder
	clock  clock.PassiveClock
}

// report returns when a standing warning is next due to be repeated, or zero.
func (r *reporter) report(ctx context.Context, state *targetState, object *corev1.ObjectReference, o outcome) time.Time {
	warnings := slices.DeleteFunc(slices.Concat([]*sources.Refusal{o.problem, state.repairs.warning(), state.ownership.warning()}, o.warnings, o.servers.Warnings),
		func(warning *sources.Refusal) bool { return warning == nil })
	before, after := state.summary.Load(), summarize(o, warnings)
	if before != nil && o.state == StatePending && o.retrying {
		after.caExpiry = before.caExpiry
		if o.problem == nil {
			after = before // The last report stands until the failure has lasted.
		}
	}
	state.summary.Store(after)

	logger := klog.FromContext(ctx)
	if o.written != nil && len(o.written.Edits) > 0 {
		r.announce(ctx, object, o.ca, *o.written)
	}
	if !r.gate.active() || o.state == StatePending && !o.retrying {
		return time.Time{}
	}

	if before != nil && before.reason != "" && o.problem == nil && o.state == StateInjected && !state.repairs.limiting {
		logger.Info("Recovered", "reason", before.reason)
	}
	if !o.retrying { // A reconcile that could not finish has not shown that any warning is over.
		state.announced.keepOnly(warnings)
	}
	due, next := state.announced.due(warnings, r.clock.Now())
	for _, warning := range due {
		r.warn(ctx, object, warning)
	}
	return next
}

// announce reports a write that changed a bundle.
func (r *reporter) announce(ctx context.Context, object *corev1.ObjectReference, ca sources.CA, written plan.Change) {
	message := "Injected the CA from " + ca.Origin
	if len(written.Trust.Current) == 0 {
		message = "Removed what is distrusted"
	}
	message += describeChange(written)
	klog.FromContext(ctx).Info(message, "reason", ReasonInjected)
	r.events.Event(object, corev1.EventTypeNormal, string(ReasonInjected), message)
	if warning := evictionWarning(written); warning != nil {
		r.warn(ctx, object, warning)
	}
}

func (r *reporter) warn(ctx context.Context, object *corev1.ObjectReference, warning *sources.Refusal) {
	klog.FromContext(ctx).Error(nil, warning.Error(), "reason", warning.Reason)
	r.events.Event(object, corev1.EventTypeWarning, string(warning.Reason), warning.Error())
}

// evictionWarning returns nil unless a change drops an unexpired CA for want of room.
func evictionWarning(c plan.Change) *sources.Refusal {
	if len(c.Evicted) == 0 {
		return nil
	}
	return sources.Refuse(ReasonRetiredLimit, "A field keeps at most %d retired CAs, so %s leaves before its time", bundle.MaxRetired, c.Evicted.Describe()).
		WithFix("Check that no server still depends on it, and set a shorter retention or a CA that lasts longer")
}

// summary is how a target stood after its latest reconcile. The metrics and the readiness probe read it.
type summary struct {
	state    State
	reason   sources.Reason
	warnings []sources.Reason
	caExpiry time.Time
	forecast verify.Forecast
	// retired counts the certificates that the target holds and its source does not. It is nil if that is not known.
	retired *int
}

func summarize(o outcome, warnings []*sources.Refusal) *summary {
	s := &summary{state: o.state, caExpiry: o.ca.Certificates.Expiry(), forecast: o.servers.Forecast, warnings: slices.Clone(o.servers.Inconclusive)}
	if d := o.decision; d != nil && len(o.ca.Certificates) > 0 {
		content := d.target.Content
		if o.written != nil {
			content = o.written.Result
		}
		s.retired = new(len(content.Certificates().Without(o.ca.Certificates)))
	}
	if o.problem != nil && s.state != StateInjected {
		s.reason = o.problem.Reason
	}
	for _, warning := range warnings {
		s.warnings = append(s.warnings, warning.Reason)
	}
	slices.Sort(s.warnings)
	s.warnings = slices.Compact(s.warnings)
	return s
}

// settled reports whether the target has been injected, or has a reported reason not to be.
func (s *summary) settled() bool {
	return s != nil && (s.state == StateInjected || s.state == StateNothingToInject || s.reason != "")
}

// warningLog says when each standing warning was last announced.
type warningLog map[sources.Refusal]time.Time

// keepOnly forgets the warnings that are over, so that they are announced at once if they return.
func (l *warningLog) keepOnly(standing []*sources.Refusal) {
	maps.DeleteFunc(*l, func(warning sources.Refusal, _ time.Time) bool {
		return !slices.ContainsFunc(standing, func(w *sources.Refusal) bool { return *w == warning })
	})
}

// due returns the standing warnings that should be announced now, and when the next will be.
func (l *warningLog) due(standing []*sources.Refusal, now time.Time) (due []*sources.Refusal, next time.Time) {
	for _, warning := range standing {
		if last, ok := (*l)[*warning]; !ok || now.Sub(last) >= warningPeriod {
			if *l == nil {
				*l = warningLog{}
			}
			(*l)[*warning] = now
			due = append(due, warning)
		}
		next = plan.Earliest(next, (*l)[*warning].Add(warningPeriod))
	}
	return due, next
}

// describeChange says what enters and leaves, as the end of a sentence.
func describeChange(c plan.Change) string {
	description := describeSet("; added ", c.Added) + describeSet("; dropped ", c.Dropped)
	if c.RemovesOtherPEM {
		description += "; removed PEM that is not a certificate"
	}
	return description
}

func describeSet(prefix string, set bundle.Set) string {
	if len(set) == 0 {
		return ""
	}
	return prefix + set.Describe()
}
