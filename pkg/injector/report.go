package injector

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// warningPeriod is how often a warning is repeated while it stands.
const warningPeriod = 30 * time.Minute

// report turns the outcome of a pass into metrics and, on the leader, into logs and Events.
func (p *pass) report(ctx context.Context) {
	before := p.memory.summary.Load()
	p.publish()
	if !p.injector.term.active() {
		return
	}

	logger := klog.FromContext(ctx)
	if before != nil && before.reason != "" && p.problem == nil && p.plan.state == StateInjected && !p.memory.fight.declared {
		logger.Info("Recovered", "reason", before.reason)
	}
	// A pass that could not finish has not shown that any warning is over.
	fresh, next := p.memory.due(p.warnings(), !p.failing, p.now)
	for _, warning := range fresh {
		logger.Error(nil, warning.Error(), "reason", warning.Reason)
		p.injector.events.record(p.target, corev1.EventTypeWarning, warning.Reason, warning.Error())
	}
	p.wakeAt(next)
}

// warnings lists all that stands against the target.
func (p *pass) warnings() []*sources.Refusal {
	all := append([]*sources.Refusal{p.problem, p.memory.fight.warning(), p.memory.ownership.warning()}, p.plan.warnings...)
	return slices.DeleteFunc(all, func(warning *sources.Refusal) bool { return warning == nil })
}

// publish makes the outcome known to the metrics and the readiness probe.
func (p *pass) publish() {
	s := &summary{state: p.plan.state, caExpiry: p.plan.ca.Certificates.Expiry()}
	if p.problem != nil && s.state != StateInjected {
		s.reason = p.problem.Reason
	}
	for _, warning := range p.warnings() {
		s.warnings = append(s.warnings, warning.Reason)
	}
	slices.Sort(s.warnings)
	s.warnings = slices.Compact(s.warnings)
	p.memory.summary.Store(s)
}

// due returns the standing warnings that should be announced now, and when the next will be.
// If standing is complete, all others are forgotten, so that they are announced at once if they return.
func (m *memory) due(standing []*sources.Refusal, complete bool, now time.Time) (fresh []*sources.Refusal, next time.Time) {
	if complete {
		for warning := range m.warned {
			if !slices.ContainsFunc(standing, func(w *sources.Refusal) bool { return *w == warning }) {
				delete(m.warned, warning)
			}
		}
	}
	for _, warning := range standing {
		if last, ok := m.warned[*warning]; !ok || now.Sub(last) >= warningPeriod {
			if m.warned == nil {
				m.warned = map[sources.Refusal]time.Time{}
			}
			m.warned[*warning] = now
			fresh = append(fresh, warning)
		}
		next = earliest(next, m.warned[*warning].Add(warningPeriod))
	}
	return fresh, next
}

// announceChange reports a write that changed a bundle.
func (p *pass) announceChange(ctx context.Context) {
	if len(p.plan.edits) == 0 {
		return
	}
	message := "Injected the CA from " + p.plan.ca.Origin + p.plan.describe()
	klog.FromContext(ctx).Info(message, "reason", ReasonInjected)
	p.injector.events.record(p.target, corev1.EventTypeNormal, ReasonInjected, message)
}

// describe says what enters and leaves, as the end of a sentence.
func (c change) describe() string {
	description := describeSet("; added ", c.added) + describeSet("; dropped ", c.dropped)
	if c.scrubs {
		description += "; removed PEM that is not a certificate"
	}
	return description
}

func describeSet(prefix string, set bundle.Set) string {
	if len(set) == 0 {
		return ""
	}
	names := make([]string, len(set))
	for i, certificate := range set {
		names[i] = fmt.Sprintf("%s (%.12s)", text.Clip(certificate.Subject, 60), certificate.Fingerprint)
	}
	return prefix + text.List(names)
}
