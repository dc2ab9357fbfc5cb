package injector

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/pkg/sources"
)

// releaseLull is the pause in CA writes that a release of ownership waits for. It also gives
// cert-manager's injector, if it is running, time to show itself.
const releaseLull = 500 * time.Millisecond

// delivery identifies what a plan makes of a source. If it is the same as when the target was last
// in step, and nothing has fallen due since, then a write is needed only because of another writer.
type delivery struct {
	origin string
	digest [sha256.Size]byte
	until  time.Time
}

func newDelivery(p plan) delivery {
	inputs := fmt.Append(nil, p.ca.Origin, p.policy.Retention, p.policy.Hold)
	for _, certificate := range p.ca.Certificates {
		inputs = append(inputs, certificate.Fingerprint...)
	}
	return delivery{origin: p.ca.Origin, digest: sha256.Sum256(inputs), until: p.until}
}

// rejectedWrite keeps a rejected write from being repeated soon, unless the source or the target's spec changes.
type rejectedWrite struct {
	problem    *sources.Refusal
	digest     [sha256.Size]byte
	generation int64
	retry      time.Time
}

// inject writes the plan's change.
func (p *pass) inject(ctx context.Context) {
	m := p.memory
	if !p.injector.term.active() || p.recentlyRejected() {
		return
	}
	planned := newDelivery(p.plan)
	repair := planned.digest == m.delivered.digest && (m.delivered.until.IsZero() || p.now.Before(m.delivered.until))
	if repair {
		if until := m.fight.hold(p.target.managers.others, p.now); !until.IsZero() {
			p.problem = m.fight.warning()
			p.wakeAt(until)
			return
		}
	}
	if p.plan.withdraws(p.now) {
		if p.confirm(ctx); !p.plan.needed() {
			return
		}
	}

	end := p.injector.traffic.begin()
	written := p.write(ctx, purposeBundle, p.plan.change, p.target.managers.applied)
	end()
	if !written {
		return
	}

	switch {
	case repair:
		m.fight.repaired(time.Now())
		p.injector.metrics.conflicts.WithLabelValues(p.kind.name).Inc()
	case planned.origin == m.delivered.origin && planned.digest != m.delivered.digest && len(p.plan.added) > 0:
		p.injector.metrics.observeDelay(m.reader.Changed(), p.now)
	}
	m.delivered = newDelivery(p.plan)
	p.plan.state = StateInjected
	p.announceChange(ctx)
}

// confirm plans again from a live read. The patch's guard covers the target but not
// the source, and trust must not be withdrawn on the word of a watch that may be stale.
func (p *pass) confirm(ctx context.Context) {
	live, err := p.injector.planner.plan(ctx, p.injector.live, p.target, p.now)
	if err != nil {
		p.fail(ctx, err, readFailure(err))
		p.plan.policy.Hold = true // Adding is always safe.
		p.plan.decide(p.target, p.now)
		return
	}
	if newDelivery(live).digest != newDelivery(p.plan).digest {
		p.wakeAt(p.now.Add(recheckPeriod)) // Until the watch catches up, it will not wake the target.
	}
	p.plan = live
}

// release removes the managedFields entries that would obstruct the target's owner.
func (p *pass) release(ctx context.Context) {
	o := &p.memory.ownership
	unwanted := p.target.managers.unwanted(p.releaseOwn)
	if len(unwanted) == 0 || !p.injector.term.active() || p.memory.fight.declared || p.recentlyRejected() {
		o.due = time.Time{}
		return
	}
	if until := o.hold(p.now); !until.IsZero() {
		p.wakeAt(until)
		return
	}
	if o.due.IsZero() {
		o.due = p.now
	}
	if wait := p.injector.traffic.wait(releaseLull, o.due, p.now); wait > 0 {
		p.wakeAt(p.now.Add(wait))
		return
	}

	if p.write(ctx, purposeOwnership, change{result: p.target.content}, unwanted) {
		o.due, o.released = time.Time{}, time.Now()
		klog.FromContext(ctx).V(2).Info("Released field ownership")
	}
}

func (p *pass) recentlyRejected() bool {
	r := p.memory.rejected
	if r == nil || !p.now.Before(r.retry) || r.generation != p.target.generation || r.digest != newDelivery(p.plan).digest {
		p.memory.rejected = nil
		return false
	}
	p.problem = r.problem
	p.wakeAt(r.retry)
	return true
}

// write sends one patch and reports whether it took effect. If not, it has arranged the retry.
func (p *pass) write(ctx context.Context, why purpose, c change, disown []int) bool {
	t, m := p.target, p.memory
	var reply metav1.Object
	err := p.injector.term.do(ctx, func(ctx context.Context) (err error) {
		reply, err = t.binding.patch(ctx, t.key, newPatch(t, c, disown))
		return err
	})
	if errors.Is(err, errNotLeading) {
		return false // The next term queues every target.
	}

	result := p.judge(ctx, c, reply, err)
	p.injector.metrics.writes.WithLabelValues(p.kind.name, string(why), string(result)).Inc()
	if result != resultSuccess {
		return false
	}
	m.patched = t.resourceVersion
	m.ownership.cleared = m.ownership.cleared || len(t.managers.applied) > 0
	if p.kind.bulky {
		m.revision = &revision{generation: reply.GetGeneration(), content: c.result}
	}
	return true
}

// judge classifies the answer to a patch, and arranges the retry that a failure calls for.
func (p *pass) judge(ctx context.Context, c change, reply metav1.Object, err error) writeResult {
	var problem *sources.Refusal
	switch {
	case err == nil && p.tookEffect(c, reply):
		return resultSuccess
	case err == nil:
		problem = ineffective()
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		p.fail(ctx, err, writeFailure(err))
		return resultConflict
	case !p.memory.streak.denial.Doubt(err, time.Now()):
		problem = rejection(err, c)
	}
	if problem == nil {
		p.fail(ctx, err, writeFailure(err))
		return resultError
	}

	p.memory.rejected = &rejectedWrite{problem: problem, digest: newDelivery(p.plan).digest, generation: p.target.generation, retry: time.Now().Add(rejectionRetry)}
	p.problem = problem
	p.wakeAt(p.memory.rejected.retry)
	return resultRejected
}

// tookEffect notices a field that the schema prunes or a webhook resets: nothing is stored, or the spec stays the same.
func (p *pass) tookEffect(c change, reply metav1.Object) bool {
	if p.kind.bulky && len(c.edits) > 0 {
		return reply.GetGeneration() != p.target.generation
	}
	return reply.GetResourceVersion() != p.target.resourceVersion
}
