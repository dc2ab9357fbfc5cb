package monitor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
)

// Auditor periodically checks the bundles of the targets that have no annotation. It keeps only its findings, and what the
// verifier needs of each target. It writes nothing to the cluster, not even an Event.
type Auditor struct {
	loop
	finder   targetclient.Finder
	kinds    []*target.Kind
	excluded target.Exclusions
	verifier *Verifier

	cycles atomic.Pointer[sets.Set[cycleSeries]]

	mu     sync.Mutex
	audits map[resolve.ObjectID]bundleAudit
}

// bundleAudit is what the latest audit found of a target.
type bundleAudit struct {
	findings []*finding.Finding
	expiry   time.Time
	// unusableSince is zero unless the findings have a problem.
	unusableSince, checked time.Time
}

// isDue reports whether the target should be read again before the next round.
func (b bundleAudit) isDue(now time.Time) bool {
	return !b.unusableSince.IsZero() && now.Sub(b.checked) >= backOff(b.unusableSince, b.checked, 0)
}

func newAuditor(c Config, verifier *Verifier) *Auditor {
	a := &Auditor{
		loop:   loop{name: "audit", interval: c.AuditInterval, clock: c.Clock},
		kinds:  slices.DeleteFunc(slices.Clone(c.Kinds), func(kind *target.Kind) bool { return !kind.IsBuiltin() }),
		finder: c.Finder, excluded: c.Checker.Excluded, verifier: verifier, audits: map[resolve.ObjectID]bundleAudit{},
	}
	verifier.reread, verifier.confirmed, verifier.changed = a.reread, logFinding, func(resolve.ObjectID) {}
	return a
}

// run audits all targets in each round. Between rounds it reads again the targets whose bundles are unusable, so that a
// repair is seen soon.
func (a *Auditor) run(ctx context.Context) {
	a.repeat(ctx, func(ctx context.Context, round bool) (time.Time, bool) {
		for id, audit := range a.snapshot() {
			if !round && audit.isDue(a.clock.Now()) {
				a.heartbeat()
				a.reread(ctx, id)
			}
		}
		complete := round && a.auditAll(ctx)
		return a.clock.Now().Add(retryPause), complete
	})
}

func (a *Auditor) reset() {
	for id := range a.snapshot() {
		a.forget(id)
	}
	a.cycles.Store(nil)
}

// auditAll audits every target, and reports whether every kind could be listed.
func (a *Auditor) auditAll(ctx context.Context) bool {
	complete := true
	var blocking []*target.Target
	for _, kind := range a.kinds {
		targets, err := a.finder.List(ctx, kind)
		if err != nil {
			if ctx.Err() == nil {
				klog.FromContext(ctx).Error(err, "Cannot audit unmanaged targets; the last findings stand", "kind", kind.Name())
			}
			complete = false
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
	}
	return complete
}

// reread reads one target and audits it again. The target's owner may have changed both the bundle and the server since the
// last audit.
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
	// The verifier reports a pinned leaf if the controller that wrote the bundle turns out not to be the server.
	findings := verify.AuditBundles(probe.ResolveBlankBundles(ctx, a.finder.Client, t.Fields), t.Managers.WrittenByController(), a.clock.Now())
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, f := range findings {
		if f.Effect.IsProblem() && !f.IsAmong(a.audits[id].findings) {
			logFinding(ctx, t, f)
		}
	}
	audit := bundleAudit{findings: findings, expiry: verify.BundleExpiry(t.Fields), checked: a.clock.Now()}
	if finding.EffectOf(findings...).IsProblem() {
		audit.unusableSince = cmp.Or(a.audits[id].unusableSince, audit.checked)
	}
	a.audits[id] = audit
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

// Summaries returns the summary of each unmanaged target of a kind.
func (a *Auditor) Summaries(kind *target.Kind) map[types.NamespacedName]*reconcile.Summary {
	summaries := map[types.NamespacedName]*reconcile.Summary{}
	for id, audit := range a.snapshot() {
		if id.Resource == kind.GroupResource() {
			summaries[id.Key] = reconcile.UnmanagedSummary(audit.findings, audit.expiry, a.verifier.Findings(id))
		}
	}
	return summaries
}

// logFinding logs a finding on an unmanaged target. Such a target gets no Event.
func logFinding(ctx context.Context, t *target.Target, f *finding.Finding) {
	klog.FromContext(ctx).Error(nil, f.String(), "reason", f.Reason, "kind", t.Kind.Name(), "target", t.Key.Name)
}
