package watch

import (
	"context"
	"slices"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/pkg/sources"
)

// ErrPending is the error of an object whose first read is under way. Its readers are woken when that ends.
var ErrPending = errors.New("the object has not been read yet")

// Limits bounds the objects that a Pool watches.
type Limits struct {
	// Total bounds those that are watched by name.
	Total int
	// PerTenant bounds those watched on behalf of one namespace.
	PerTenant int
	// ByName, unless zero, is how many objects of one resource are watched by name before one watch of metadata takes over.
	ByName int
	// Namespaces, unless empty, are the only ones that such a watch may cover, and it never covers the Ignored ones.
	Namespaces, Ignored []string
}

// Pool watches single objects, by name while they are few. An object is shared by all the readers of its object and
// is dropped when the last one lets go, so objects that nobody refers to cost nothing.
type Pool struct {
	logger  klog.Logger
	live    *Live
	clock   clock.WithDelayedExecution
	limits  Limits
	running sync.WaitGroup
	outage  outageLog
	// unavailable and forbidden pace the retries of the watches that fail in that way.
	unavailable, forbidden retryQueue

	mu      sync.Mutex
	watches map[sources.Ref]*sourceWatch
	tenants map[string]map[sources.Ref]int // how many of a tenant's readers hold each object
	waiting sets.Set[*Reader]              // the readers that a limit turned away
	groups  map[*sources.Resource]*group
	// named counts the objects that are watched by name.
	named int
}

// NewPool returns an empty pool.
func NewPool(live *Live, limits Limits) *Pool {
	return &Pool{
		live:        live,
		clock:       live.clock,
		unavailable: retryQueue{clock: live.clock, gap: unavailableGap},
		forbidden:   retryQueue{clock: live.clock, gap: forbiddenGap},
		limits:      limits,
		watches:     map[sources.Ref]*sourceWatch{},
		tenants:     map[string]map[sources.Ref]int{},
		waiting:     sets.New[*Reader](),
		groups:      map[*sources.Resource]*group{},
	}
}

// SetLogger must be called before any reader is used.
func (p *Pool) SetLogger(logger klog.Logger) {
	p.logger = logger
}

// Close ends the watches and waits for them. No reader may be in use.
func (p *Pool) Close() {
	p.mu.Lock()
	for _, watch := range p.watches {
		p.unfollow(watch)
	}
	for _, g := range p.groups {
		g.stop()
	}
	p.mu.Unlock()
	p.running.Wait()
}

// Len returns the number of objects being watched.
func (p *Pool) Len() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.watches)
}

// acquire makes reader a holder of the watch on ref, which it does not hold yet.
func (p *Pool) acquire(reader *Reader, ref sources.Ref) (*sourceWatch, error) {
	if err := p.admit(reader.tenant, ref); err != nil {
		p.waiting.Insert(reader)
		p.groupOf(ref).refuse(ref)
		return nil, err
	}
	if p.watches[ref] == nil {
		p.watches[ref] = &sourceWatch{ref: ref, snapshot: snapshot{err: ErrPending}}
		p.groupOf(ref).add(p.watches[ref])
	}
	p.watches[ref].readers = append(p.watches[ref].readers, reader)
	if reader.tenant != "" {
		if p.tenants[reader.tenant] == nil {
			p.tenants[reader.tenant] = map[sources.Ref]int{}
		}
		p.tenants[reader.tenant][ref]++
	}
	return p.watches[ref], nil
}

// release undoes acquire.
func (p *Pool) release(reader *Reader, watch *sourceWatch) {
	ref := watch.ref
	if held := p.tenants[reader.tenant]; held != nil {
		if held[ref]--; held[ref] == 0 {
			delete(held, ref)
		}
		if len(held) == 0 {
			delete(p.tenants, reader.tenant)
		}
	}
	if watch.readers = slices.DeleteFunc(watch.readers, func(r *Reader) bool { return r == reader }); len(watch.readers) == 0 {
		p.unfollow(watch)
		delete(p.watches, ref)
		p.groupOf(ref).remove()
	}
}

// newContext is for a watch, which outlives the call that starts it.
func (p *Pool) newContext() (context.Context, context.CancelFunc) {
	return context.WithCancel(klog.NewContext(context.Background(), p.logger))
}

// follow starts watching an object by name.
func (p *Pool) follow(watch *sourceWatch) {
	var ctx context.Context
	ctx, watch.cancel = p.newContext()
	p.named++
	f := &follower{pool: p, watch: watch, backoff: kube.Backoff()}
	f.run(ctx, (*follower).connect)
}

// unfollow stops that, if it is being done.
func (p *Pool) unfollow(watch *sourceWatch) {
	if watch.cancel != nil {
		watch.cancel()
		watch.cancel, watch.disconnect = nil, nil
		p.named--
	}
}

// turnAway takes an object from its readers, which then ask for it again.
func (p *Pool) turnAway(watch *sourceWatch) {
	for _, reader := range slices.Clone(watch.readers) {
		reader.drop(func(h hold) bool { return h.sourceWatch == watch })
		reader.wake()
	}
}

// admit applies the limits. The cluster's own targets take room from tenants when there is no other.
func (p *Pool) admit(tenant string, ref sources.Ref) error {
	if held := p.tenants[tenant]; tenant != "" && held[ref] == 0 && len(held) >= p.limits.PerTenant {
		return sources.Refuse(finding.WatchLimitReached,
			"%s is not watched: the targets in namespace %s have reached their limit of %d source objects", ref, tenant, p.limits.PerTenant).
			WithFix("Share sources between targets, or raise --max-watches-per-namespace")
	}
	if p.watches[ref] != nil || p.groupOf(ref).needsNoWatchFor(ref) || p.named < p.limits.Total || tenant == "" && p.evict() {
		return nil
	}
	return sources.Refuse(finding.WatchLimitReached, "%s is not watched: the injector has reached its limit of %d source objects",
		ref, p.limits.Total).
		WithFix("Share sources between targets, or raise --max-watches")
}

// evict ends one watch that only tenants hold, and reports whether there was one.
func (p *Pool) evict() bool {
	for _, held := range p.tenants {
		for ref := range held {
			if watch := p.watches[ref]; watch.cancel != nil && !slices.ContainsFunc(watch.readers, func(r *Reader) bool { return r.tenant == "" }) {
				p.turnAway(watch)
				return true
			}
		}
	}
	return false
}
