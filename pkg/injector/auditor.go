package injector

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/verify"
)

// auditRetry is the pause after an audit that could not list some kind, unless the interval is shorter.
const auditRetry = time.Minute

// auditor repeats the audit of the targets that have no annotation. It keeps only its findings, and what the
// verifier needs of each target. It writes nothing, not even an Event. A nil auditor does nothing.
type auditor struct {
	finder   finder
	kinds    []*target.Kind
	interval time.Duration
	clock    clock.Clock
	verifier *verifier

	mu       sync.Mutex
	findings map[*target.Kind]map[types.NamespacedName]verify.Audit
}

func newAuditor(options Options, deps dependencies, prober verify.Prober) *auditor {
	if options.AuditInterval == 0 {
		return nil
	}
	return &auditor{
		finder:   finder{client: deps.client, resolver: deps.resolver, unmanaged: true},
		kinds:    slices.DeleteFunc(slices.Clone(options.kinds()), func(kind *target.Kind) bool { return !kind.IsBuiltin() }),
		interval: options.AuditInterval,
		clock:    deps.clock,
		verifier: newVerifier(prober, options.VerifyInterval, deps.clock, func(resolve.ObjectID) {}),
		findings: map[*target.Kind]map[types.NamespacedName]verify.Audit{},
	}
}

// run audits until ctx ends, and then drops its findings.
func (a *auditor) run(ctx context.Context) {
	if a == nil {
		return
	}
	var verifying sync.WaitGroup
	defer verifying.Wait()
	verifying.Go(func() { a.verifier.run(ctx) })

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

func (a *auditor) audit(ctx context.Context, kind *target.Kind) error {
	targets, err := a.finder.list(ctx, kind)
	if err != nil {
		return err
	}
	before, findings := a.of(kind), map[types.NamespacedName]verify.Audit{}
	for _, t := range targets {
		if t.Annotations != nil || !t.CallsServer() {
			continue
		}
		audit := verify.AuditBundles(t.Fields, a.clock.Now())
		if last := before[t.Key].Problem; audit.Problem != nil && (last == nil || *last != *audit.Problem) {
			klog.FromContext(ctx).Error(nil, audit.Problem.Error(), "reason", audit.Problem.Reason, "kind", kind.Name(), "target", t.Key.Name)
		}
		findings[t.Key] = audit
		a.verifier.track(resolve.TargetID(t), verify.Subject{Kind: kind, Fields: t.Fields})
	}
	a.replace(kind, findings)
	return nil
}

// of returns the findings for a kind, which must not be changed.
func (a *auditor) of(kind *target.Kind) map[types.NamespacedName]verify.Audit {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.findings[kind]
}

func (a *auditor) replace(kind *target.Kind, findings map[types.NamespacedName]verify.Audit) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for key := range a.findings[kind] {
		if _, remains := findings[key]; !remains {
			a.verifier.forget(resolve.ObjectID{Resource: kind.GroupResource(), Key: key})
		}
	}
	a.findings[kind] = findings
}

// summaries returns how each unmanaged target of a kind stands.
func (a *auditor) summaries(kind *target.Kind) map[types.NamespacedName]*summary {
	summaries := map[types.NamespacedName]*summary{}
	if a == nil {
		return summaries
	}
	for key, audit := range a.of(kind) {
		servers := a.verifier.findings(resolve.ObjectID{Resource: kind.GroupResource(), Key: key})
		warnings := servers.Warnings
		if audit.Problem != nil {
			warnings = append(slices.Clip(warnings), audit.Problem)
		}
		s := summarize(outcome{state: StateUnmanaged, servers: servers}, warnings)
		s.caExpiry = audit.Expiry
		summaries[key] = s
	}
	return summaries
}
