package monitor

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/diagnosis"
	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
)

// auditRetry is the pause after an audit that could not list some kind, and between two reads of a target
// whose bundle is unusable, unless the interval is shorter.
const auditRetry = time.Minute

// Auditor repeats the audit of the targets that have no annotation. It keeps only its findings, and what the
// verifier needs of each target. It writes nothing, not even an Event. A nil Auditor does nothing.
type Auditor struct {
	finder    targetclient.Finder
	kinds     []*target.Kind
	excluded  target.Exclusions
	interval  time.Duration
	clock     clock.Clock
	verifier  *Verifier
	heartbeat heartbeat

	mu     sync.Mutex
	audits map[resolve.ObjectID]bundleAudit
	cycles sets.Set[cycleSeries]
}

// bundleAudit is what the latest audit found of a target.
type bundleAudit struct {
	findings []*finding.Finding
	expiry   time.Time
}

// AuditConfig configures an Auditor.
type AuditConfig struct {
	Finder  targetclient.Finder
	Kinds   []*target.Kind
	Checker diagnosis.Checker
	// Interval is that of the audit, and VerifyInterval that of the checks of servers. Zero means never.
	Interval, VerifyInterval time.Duration
	Clock                    clock.Clock
}

// NewAuditor returns nil if the interval is zero.
func NewAuditor(c AuditConfig) *Auditor {
	if c.Interval == 0 {
		return nil
	}

	a := &Auditor{
		finder:   c.Finder,
		kinds:    builtinKinds(c.Kinds),
		excluded: c.Checker.Excluded,
		interval: c.Interval,
		clock:    c.Clock,
		verifier: NewVerifier(c.Checker, c.VerifyInterval, c.Clock, func(resolve.ObjectID) {}),
		audits:   map[resolve.ObjectID]bundleAudit{},
	}
	if a.verifier != nil {
		a.verifier.reread, a.verifier.confirmed = a.reread, logFinding
	}
	return a
}

func builtinKinds(kinds []*target.Kind) []*target.Kind {
	return slices.DeleteFunc(slices.Clone(kinds), func(kind *target.Kind) bool { return !kind.IsBuiltin() })
}

// Run audits until ctx ends, and then drops its findings.
func (a *Auditor) Run(ctx context.Context) {
	if a == nil {
		return
	}
	defer a.heartbeat.stop()
	var verifying sync.WaitGroup
	verifying.Go(func() { a.verifier.Run(ctx) })
	for next := a.clock.Now(); ctx.Err() == nil; {
		a.heartbeat.expect(a.clock.Now())
		if a.clock.Now().Before(next) {
			for id, audit := range a.snapshot() {
				if finding.EffectOf(audit.findings...).IsProblem() {
					a.heartbeat.expect(a.clock.Now())
					a.reread(ctx, id)
				}
			}
		} else {
			pause := a.auditAll(ctx)
			next = a.clock.Now().Add(wait.Jitter(pause, 0.1))
		}
		select {
		case <-ctx.Done():
		case <-a.clock.After(min(next.Sub(a.clock.Now()), auditRetry)):
		}
	}
	verifying.Wait()
	a.auditCycles(ctx, nil)
	for id := range a.snapshot() {
		a.forget(id)
	}
}

// auditAll returns the pause before the next audit.
func (a *Auditor) auditAll(ctx context.Context) time.Duration {
	pause, complete := a.interval, true
	var blocking []*target.Target
	for _, kind := range a.kinds {
		targets, err := a.finder.List(ctx, kind)
		if err != nil {
			if ctx.Err() == nil {
				klog.FromContext(ctx).Error(err, "Cannot audit unmanaged targets; the last findings stand", "kind", kind.Name())
			}
			pause, complete = min(pause, auditRetry), false
			continue
		}
		gone := a.snapshot()
		for _, t := range targets {
			delete(gone, resolve.TargetID(t))
			a.audit(ctx, t)
			if slices.ContainsFunc(t.Fields, coldstart.MayBlock) {
				blocking = append(blocking, t)
			}
		}
		for id := range gone {
			if id.Resource == kind.GroupResource() {
				a.forget(id)
			}
		}
	}
	if complete {
		a.auditCycles(ctx, blocking)
		a.heartbeat.finishedRound(a.clock.Now())
	}
	return pause
}

// reread audits one target again. Its owner may have changed both its bundle and its server since the last audit.
func (a *Auditor) reread(ctx context.Context, id resolve.ObjectID) {
	kind := a.kinds[slices.IndexFunc(a.kinds, func(k *target.Kind) bool { return k.GroupResource() == id.Resource })]
	switch found, err := a.finder.Get(ctx, kind, id.Key); {
	case err != nil:
		klog.FromContext(ctx).V(2).Info("Cannot read an unmanaged target again; the last findings stand", "err", err)
	case found.Target == nil:
		a.forget(id)
	default:
		a.audit(ctx, found.Target)
	}
}

func (a *Auditor) audit(ctx context.Context, t *target.Target) {
	id := resolve.TargetID(t)
	if t.Managed || !t.CallsServer() || a.excluded.Has(t.Kind, t.Key.Name) {
		a.forget(id)
		return
	}
	findings := verify.AuditBundles(probe.ResolveBlankBundles(ctx, a.finder.Client, t.Fields), a.clock.Now())
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, f := range findings {
		if f.Effect.IsProblem() && !f.IsAmong(a.audits[id].findings) {
			logFinding(ctx, verify.NewTarget(t), f)
		}
	}
	a.audits[id] = bundleAudit{findings, verify.BundleExpiry(t.Fields)}
	a.verifier.Track(id, reconcile.Decision{Target: t})
}

func (a *Auditor) forget(id resolve.ObjectID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.audits, id)
	a.verifier.Forget(id)
}

func (a *Auditor) snapshot() map[resolve.ObjectID]bundleAudit {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.audits)
}

// Summaries returns how each unmanaged target of a kind stands.
func (a *Auditor) Summaries(kind *target.Kind) map[types.NamespacedName]*reconcile.Summary {
	summaries := map[types.NamespacedName]*reconcile.Summary{}
	if a == nil {
		return summaries
	}
	for id, audit := range a.snapshot() {
		if id.Resource == kind.GroupResource() {
			summaries[id.Key] = reconcile.UnmanagedSummary(audit.findings, audit.expiry, a.verifier.Findings(id))
		}
	}
	return summaries
}

// logFinding is all that an audit says of a target, beside its series.
func logFinding(ctx context.Context, t verify.Target, f *finding.Finding) {
	klog.FromContext(ctx).Error(nil, f.String(), "reason", f.Reason, "kind", t.Kind.Name(), "target", t.Key.Name)
}
