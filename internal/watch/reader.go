package watch

import (
	"context"
	"time"

	"github.com/cainjector/cainjector/pkg/sources"
)

// Reader is one target's sources.Getter. It watches what the target reads, and never blocks.
type Reader struct {
	pool   *Pool
	tenant string
	wake   func()
	held   map[sources.Ref]bool // true if read since the last Sweep; guarded by the pool's lock
}

// NewReader returns a reader for a target in the namespace tenant, or a cluster-scoped one if that
// is empty. wake is called whenever a Get may have a new answer, and must not block.
func (p *Pool) NewReader(tenant string, wake func()) *Reader {
	return &Reader{pool: p, tenant: tenant, wake: wake, held: map[sources.Ref]bool{}}
}

// Get implements sources.Getter. It returns ErrPending until the object has been read.
func (r *Reader) Get(_ context.Context, ref sources.Ref) (*sources.Object, error) {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	if _, ok := r.held[ref]; !ok {
		if err := r.pool.acquire(r, ref); err != nil {
			return nil, err
		}
	}
	r.held[ref] = true
	watch := r.pool.watches[ref]
	return watch.object, watch.err
}

// Changed returns when the latest change to any of the held objects arrived.
func (r *Reader) Changed() time.Time {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	var latest time.Time
	for ref := range r.held {
		if changed := r.pool.watches[ref].changed; changed.After(latest) {
			latest = changed
		}
	}
	return latest
}

// Sweep lets go of the objects that were not read since the last Sweep.
func (r *Reader) Sweep() {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	before := len(r.held)
	for ref, read := range r.held {
		if read {
			r.held[ref] = false
		} else {
			r.pool.release(r, ref)
		}
	}
	if len(r.held) < before {
		r.pool.wakeWaiting()
	}
}

// Yield lets go of everything after a limit was reached, so that targets that need two objects
// do not each keep one. It wakes nobody: they would only take turns at the same half-place.
func (r *Reader) Yield() {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	r.releaseAll()
}

// Close lets go of everything for good.
func (r *Reader) Close() {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	r.pool.waiting.Delete(r)
	if len(r.held) > 0 {
		r.releaseAll()
		r.pool.wakeWaiting()
	}
}

func (r *Reader) releaseAll() {
	for ref := range r.held {
		r.pool.release(r, ref)
	}
}

func (p *Pool) wakeWaiting() {
	for reader := range p.waiting {
		reader.wake()
	}
	clear(p.waiting)
}
