package watch

import (
	"context"
	"slices"
	"time"

	"github.com/cainjector/cainjector/pkg/sources"
)

// Reader is one target's sources.Getter. It watches the objects that the target reads, and never blocks.
type Reader struct {
	pool   *Pool
	tenant string
	wake   func()
	held   []heldWatch // guarded by the pool's lock
}

// heldWatch is a watch that a reader holds.
type heldWatch struct {
	*sourceWatch
	read bool // since the last Sweep
}

// NewReader returns a reader for a target in the namespace tenant. tenant is empty for a cluster-scoped target. wake is
// called whenever a Get may have a new answer, and must not block.
func (p *Pool) NewReader(tenant string, wake func()) *Reader {
	return &Reader{pool: p, tenant: tenant, wake: wake}
}

// Get implements sources.Getter. It returns ErrPending until the object has been read.
func (r *Reader) Get(_ context.Context, ref sources.Ref) (*sources.Object, error) {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	for i, h := range r.held {
		if h.ref == ref {
			r.held[i].read = true
			return h.result(r.pool.clock.Now())
		}
	}
	watch, err := r.pool.acquire(r, ref)
	if err != nil {
		return nil, err
	}
	r.held = append(r.held, heldWatch{sourceWatch: watch, read: true})
	return watch.result(r.pool.clock.Now())
}

// Changed returns when the latest change to any of the held objects arrived.
func (r *Reader) Changed() (latest time.Time) {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	for _, h := range r.held {
		if h.changed.After(latest) {
			latest = h.changed
		}
	}
	return latest
}

// Confirmed reports whether the cached object was known to be current at since, or later. A quiet watch does not confirm an
// object, since the watch may have stalled.
func (r *Reader) Confirmed(ref sources.Ref, since time.Time) bool {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	watch := r.pool.watches[ref]
	return watch != nil && !watch.lagging && !watch.confirmed.Before(since)
}

// Live returns a getter that reads from the API server. Each read also confirms the cached object, or shows that its watch
// lags.
func (r *Reader) Live() sources.Getter {
	return confirmingGetter{r.pool}
}

type confirmingGetter struct{ pool *Pool }

func (g confirmingGetter) Get(ctx context.Context, ref sources.Ref) (*sources.Object, error) {
	sent := g.pool.clock.Now()
	live := g.pool.live.read(ctx, ref)
	g.pool.compare(ref, live, sent)
	return live.object, live.err
}

// Sweep releases the objects that were not read since the previous Sweep.
func (r *Reader) Sweep() {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	if r.drop(func(h heldWatch) bool { return !h.read }) {
		r.pool.wakeWaiting()
	}
	for i := range r.held {
		r.held[i].read = false
	}
}

// ReleaseAll releases every object of a target that has reached a limit. A Certificate needs two watches, so holding only
// the first is of no use.
//
// It does not wake the other readers that have reached the limit. Each would take the free watch, fail to get its second
// watch, release the first and wake the rest again, in a busy loop.
func (r *Reader) ReleaseAll() {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	r.drop(always)
}

// Close releases every object. The reader must not be used afterwards.
func (r *Reader) Close() {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	r.pool.waiting.Delete(r)
	if r.drop(always) {
		r.pool.wakeWaiting()
	}
}

// drop releases the watches that match, and reports whether any matched.
func (r *Reader) drop(match func(heldWatch) bool) bool {
	before := len(r.held)
	for _, h := range r.held {
		if match(h) {
			r.pool.release(r, h.sourceWatch)
		}
	}
	r.held = slices.DeleteFunc(r.held, match)
	return len(r.held) < before
}

func always(heldWatch) bool { return true }

func (p *Pool) wakeWaiting() {
	for reader := range p.waiting {
		reader.wake()
	}
	clear(p.waiting)
}
