package injector

import (
	"context"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/cainjector/cainjector/internal/watch"
	"github.com/cainjector/cainjector/pkg/sources"
)

// pass is one look at one target.
type pass struct {
	*controller
	memory *memory
	target *target
	now    time.Time

	plan plan
	// problem is why the target is not injected, once that is worth reporting.
	problem *sources.Refusal
	// next is when to look again if nothing happens before.
	next time.Time
	// failing is true if this pass continued the memory's streak.
	failing bool
}

// Reconcile returns no error: each failure has a pace of retry and a report of its own.
func (c *controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	t := c.cache.Get(request.NamespacedName)
	if t == nil {
		c.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	now := time.Now()
	p := &pass{controller: c, memory: c.remember(t), target: t, now: now, next: now.Add(c.injector.options.ResyncPeriod)}
	p.memory.busy.Store(&now)
	defer p.memory.busy.Store(nil)

	switch err := p.read(ctx); {
	case errors.Is(err, errCacheBehind):
		// The watch event that is on its way will queue the target again.
	case errors.Is(err, watch.ErrPending):
		p.plan.state = StatePending
		p.publish()
	case err != nil:
		p.plan.state = StatePending
		p.fail(ctx, err, readFailure(err))
		p.report(ctx)
	default:
		p.act(ctx)
		p.report(ctx)
	}
	if !p.failing {
		p.memory.streak = streak{}
	}
	return reconcile.Result{RequeueAfter: max(time.Until(p.next), time.Millisecond)}, nil
}

var errCacheBehind = errors.New("the cache has not seen the latest version yet")

// read completes the target and plans for it from the watched sources.
func (p *pass) read(ctx context.Context) (err error) {
	if p.target.resourceVersion == p.memory.patched {
		return errCacheBehind
	}
	if p.kind.bulky {
		if err := p.readContent(ctx); err != nil {
			return err
		}
	}

	p.plan, err = p.injector.planner.plan(ctx, p.memory.reader, p.target, p.now)
	if p.plan.refusal != nil && p.plan.refusal.Reason == sources.ReasonLimitReached {
		p.memory.reader.Yield()
	} else {
		p.memory.reader.Sweep()
	}
	return err
}

// readContent reads a bulky target only if its generation is new.
func (p *pass) readContent(ctx context.Context) error {
	t, m := p.target, p.memory
	if m.revision == nil || m.revision.generation != t.generation {
		revision, err := t.binding.readRevision(ctx, t.key)
		if apierrors.IsNotFound(err) || err == nil && revision.generation != t.generation {
			m.revision = revision
			return errCacheBehind
		} else if err != nil {
			return err
		}
		m.revision = revision
	}
	p.target = t.with(m.revision.content)
	return nil
}

// act carries out the plan.
func (p *pass) act(ctx context.Context) {
	m := p.memory
	m.fight.age(p.now)
	m.ownership.observe(p.target.managers, p.now)

	switch {
	case p.plan.state == StateRefused || p.plan.state == StateNothingToInject:
	case p.plan.needed():
		p.inject(ctx)
	default:
		m.delivered = newDelivery(p.plan)
		p.release(ctx)
	}

	if p.plan.refusal != nil {
		p.problem = p.plan.refusal
	}
	p.wakeAt(p.plan.until, p.plan.recheck, m.fight.ends(), m.ownership.rivalUntil)
}

// wakeAt brings the next pass forward. Zero times are ignored.
func (p *pass) wakeAt(times ...time.Time) {
	p.next = earliest(p.next, earliest(times...))
}

// fail schedules a retry after a failure that should pass by itself.
func (p *pass) fail(ctx context.Context, err error, problem *sources.Refusal) {
	klog.FromContext(ctx).V(2).Info("Retrying", "err", err)
	retry, lasting := p.memory.streak.failed(problem, time.Now())
	p.failing, p.problem = true, lasting
	p.wakeAt(retry)
}
