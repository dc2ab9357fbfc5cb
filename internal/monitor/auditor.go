package monitor

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/reconcile"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/targetclient"
	"github.com/cainjector/cainjector/internal/verify"
)

// auditRetry is the pause after an audit that could not list some kind, unless the interval is shorter.
const auditRetry = time.Minute

// Auditor repeats the audit of the targets that have no annotation. It keeps only its findings, and what the
// Verifier needs of each target. It writes nothing, not even an Event. A nil Auditor does nothing.
type Auditor struct {
	finder   targetclient.Finder
	kinds    []*target.Kind
	interval time.Duration
	clock    clock.Clock
	verifier *Verifier

	mu       sync.Mutex
	findings map[*target.Kind]map[types.NamespacedName]verify.Audit
}

// NewAuditor returns nil if the interval is zero. verifier is the auditor's own, and may be nil.
func NewAuditor(finder targetclient.Finder, kinds []*target.Kind, interval time.Duration, verifier *Verifier, clock clock.Clock) *Auditor {
	if interval == 0 {
		return nil
	}
	finder.Unmanaged = true
	return &Auditor{
		finder:   finder,
		kinds:    slices.DeleteFunc(slices.Clone(kinds), func(kind *target.Kind) bool { return !kind.IsBuiltin() }),
		interval: interval,
		clock:    clock,
		verifier: verifier,
		findings: map[*target.Kind]map[types.NamespacedName]verify.Audit{},
	}
}

// Run audits until ctx ends, and then drops its findings.
func (a *Auditor) Run(ctx context.Context) {
	if a == nil {
		return
	}
	var verifying sync.WaitGroup
	defer verifying.Wait()
	verifying.Go(func() { a.verifier.Run(ctx) })

	for ctx.Err() == nil {
		pause := a.interval
		for _, kind := range a.kinds {
			if err := a.audit(ctx, kind); err != nil && ctx.Err() == nil {
				klog.FromContext(ctx).Error(err, "Cannot audit unmanaged targets; the last findings stand", "kind", kind.Name())
				pause = min(pause, auditRetry)
			}
		}
		select {
		case <-ctx.Done():
		case <-a.clock.After(wait.Jitter(pause, 0.1)):
		}
	}
	for _, kind := range a.kinds {
		a.replace(kind, nil)
	}
}

func (a *Auditor) audit(ctx context.Context, kind *target.Kind) error {
	targets, err := a.finder.List(ctx, kind)
	if err != nil {
		return err
	}
	before, findings := a.of(kind), map[types.NamespacedName]verify.Audit{}
	for _, t := range targets {
		if t.Annotations != nil || !t.CallsServer() {
			continue
		}
		audit := verify.AuditBundles(t.Fields, a.clock.Now())
		if last := before[t.Key].Finding; audit.Finding != nil && (last == nil || *last != *audit.Finding) {
			klog.FromContext(ctx).Error(nil, audit.Finding.Error(), "reason", audit.Finding.Reason, "kind", kind.Name(), "target", t.Key.Name)
		}
		findings[t.Key] = audit
		a.verifier.Track(resolve.TargetID(t), verify.Subject{Kind: kind, Fields: t.Fields})
	}
	a.replace(kind, findings)
	return nil
}

// of returns the findings for a kind, which must not be changed.
func (a *Auditor) of(kind *target.Kind) map[types.NamespacedName]verify.Audit {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.findings[kind]
}

func (a *Auditor) replace(kind *target.Kind, findings map[types.NamespacedName]verify.Audit) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for key := range a.findings[kind] {
		if _, remains := findings[key]; !remains {
			a.verifier.Forget(resolve.ObjectID{Resource: kind.GroupResource(), Key: key})
		}
	}
	a.findings[kind] = findings
}

// Summaries returns how each unmanaged target of a kind stands.
func (a *Auditor) Summaries(kind *target.Kind) map[types.NamespacedName]*reconcile.Summary {
	summaries := map[types.NamespacedName]*reconcile.Summary{}
	if a == nil {
		return summaries
	}
	for key, audit := range a.of(kind) {
		servers := a.verifier.Findings(resolve.ObjectID{Resource: kind.GroupResource(), Key: key})
		summaries[key] = reconcile.UnmanagedSummary(audit, servers)
	}
	return summaries
}
