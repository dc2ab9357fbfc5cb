package reconcile

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// warningPeriod is how often a warning is repeated while it still applies.
const warningPeriod = 30 * time.Minute

// eventBurst and eventRate limit the Events of each kind's routine writes: a burst, and then so many a second. First
// injections and later injections have separate limits.
const eventBurst, eventRate = 50, 1

// EventRecorder is the part of record.EventRecorder that reporting needs.
type EventRecorder interface {
	Event(object runtime.Object, eventType, reason, message string)
}

// reporter turns outcomes into metrics. While this replica leads, or no replica can lead, it also turns outcomes into logs
// and Events.
type reporter struct {
	*Config
	// These limiters hold back the Events of routine writes, which come by the thousand when the injector is installed or a
	// root is rotated. Each Event costs the API server a pass over all webhooks, and it sorts them again after each write of
	// a webhook configuration.
	firstInjections, laterInjections flowcontrol.PassiveRateLimiter
}

func newReporter(c *Config) *reporter {
	return &reporter{
		Config:          c,
		firstInjections: flowcontrol.NewTokenBucketPassiveRateLimiterWithClock(eventRate, eventBurst, c.Clock),
		laterInjections: flowcontrol.NewTokenBucketPassiveRateLimiterWithClock(eventRate, eventBurst, c.Clock),
	}
}

// limiterFor returns the limiter for the Event of a write. It returns nil for a write that revokes or restores a CA, since
// such a write always gets an Event.
func (r *reporter) limiterFor(o outcome) flowcontrol.PassiveRateLimiter {
	switch d := o.decision; {
	case d == nil || d.dropsDistrusted() || len(o.written.Restored()) > 0:
		return nil
	case len(d.Target.Certificates()) == 0:
		return r.firstInjections
	}
	return r.laterInjections
}

// report publishes an outcome. It returns when a warning is next due to be repeated, or zero.
func (r *reporter) report(ctx context.Context, state *targetState, object *corev1.ObjectReference, o outcome) time.Time {
	own := []*finding.Finding{o.problem, state.repairs.warning(), state.ownership.warning()}
	warnings := slices.DeleteFunc(slices.Concat(own, o.warnings, o.servers.Warnings), func(w *finding.Finding) bool { return w == nil })
	before, after := state.summary.Load(), summarize(o, warnings)
	if before != nil && o.state == plan.StatePending && o.retrying {
		after.caExpiry = before.caExpiry
		if o.problem == nil {
			after = before // The last report stands until the failure has lasted.
		}
	}
	state.summary.Store(after)

	logger := klog.FromContext(ctx)
	if o.written != nil && len(o.written.Edits) > 0 {
		r.reportWrite(ctx, object, o.ca, *o.written, r.limiterFor(o))
	}
	if !r.Gate.Active() && !r.AddGate.Active() || o.state == plan.StatePending && !o.retrying {
		return time.Time{}
	}

	if before != nil && before.reason != "" && o.problem == nil && o.state == plan.StateInjected && !state.repairs.limiting {
		logger.Info("Recovered", "reason", before.reason)
	}
	if !o.retrying { // A reconcile that could not finish has not shown that any warning is over.
		state.announced.keepOnly(warnings)
	}
	warnings = slices.DeleteFunc(warnings, func(w *finding.Finding) bool { return finding.Lookup(w.Reason).Reach != finding.Event })
	due, next := state.announced.due(warnings, r.Clock.Now())
	for _, warning := range due {
		r.warn(ctx, object, warning)
	}
	return next
}

// reportWrite reports a write that changed a bundle.
func (r *reporter) reportWrite(
	ctx context.Context, object *corev1.ObjectReference, ca sources.CA, written plan.Change, limiter flowcontrol.PassiveRateLimiter,
) {
	message := "Injected the CA from " + ca.Origin
	if len(written.Trust.Current) == 0 {
		message = "Removed the distrusted certificates"
	}
	message += describeChange(written)
	if len(written.Restored()) > 0 {
		message += ". This write restores a retired CA that another writer removed, since a server may still need it. " +
			"To remove the CA for good, name it in --distrust or " + resolve.DistrustAnnotation
	}
	message = text.Printable(message)
	klog.FromContext(ctx).Info(message, "reason", finding.CAInjected)
	if limiter == nil || limiter.TryAccept() {
		r.Events.Event(object, corev1.EventTypeNormal, string(finding.CAInjected), message)
	}
	if warning := plan.EvictionWarning(written); warning != nil {
		r.warn(ctx, object, warning)
	}
}

func (r *reporter) warn(ctx context.Context, object *corev1.ObjectReference, warning *finding.Finding) {
	klog.FromContext(ctx).Error(nil, warning.String(), "reason", warning.Reason)
	r.Events.Event(object, corev1.EventTypeWarning, string(warning.Reason), warning.String())
}

// warningLog records when each current warning was last announced.
type warningLog map[finding.ID]time.Time

// keepOnly forgets the warnings that no longer apply, so that they are announced at once if they return.
func (l *warningLog) keepOnly(standing []*finding.Finding) {
	maps.DeleteFunc(*l, func(id finding.ID, _ time.Time) bool {
		return !slices.ContainsFunc(standing, func(w *finding.Finding) bool { return w.ID() == id })
	})
}

// due returns the warnings that should be announced now, and the time of the next announcement.
func (l *warningLog) due(standing []*finding.Finding, now time.Time) (due []*finding.Finding, next time.Time) {
	for _, warning := range standing {
		if last, ok := (*l)[warning.ID()]; !ok || now.Sub(last) >= warningPeriod {
			if *l == nil {
				*l = warningLog{}
			}
			(*l)[warning.ID()] = now
			due = append(due, warning)
		}
		next = plan.Earliest(next, (*l)[warning.ID()].Add(warningPeriod))
	}
	return due, next
}

// describeChange lists the certificates that a change adds and drops, as the end of a sentence.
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
