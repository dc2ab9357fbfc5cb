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

// ErrPending means that the first read of an object is under way. The object's readers are woken when that read ends.
var ErrPending = errors.New("the object has not been read yet")

// Limits bounds the objects that a Pool watches.
type Limits struct {
	// Total is the most objects that are watched by name.
	Total int
	// PerTenant is the most objects that are watched for the targets of one namespace.
	PerTenant int
	// ByName, unless zero, is how many objects of one resource are watched by name before one watch of metadata takes over.
	ByName int
	// Namespaces, unless empty, are the only namespaces that a watch of metadata may cover. Such a watch never covers the
	// namespaces in Ignored.
	Namespaces, Ignored []string
}

// Pool watches the objects that sources read: by name while they are few, and otherwise through a watch of metadata. All
// readers of an object share its watch. The watch ends when the last reader releases it, so an object that no target refers
// to costs nothing.
type Pool struct {
	logger  klog.Logger
	live    *Live
	clock   clock.WithDelayedExecution
	limits  Limits
	running sync.WaitGroup
	outage  outageLog
	// unavailable and forbidden pace the retries of failing watches: forbidden after a 403, and unavailable after any other
	// error.
	unavailable, forbidden retryQueue

	mu      sync.Mutex
	watches map[sources.Ref]*sourceWatch
	tenants map[string]map[sources.Ref]int // how many of a tenant's readers hold each object
	waiting sets.Set[*Reader]              // the readers that have reached a limit
	groups  map[*sources.Resource]*resourceGroup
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
		groups:      map[*sources.Resource]*resourceGroup{},
	}
}

// SetLogger sets the logger of the watches. It must be called before any Reader is used.
func (p *Pool) SetLogger(logger klog.Logger) {
	p.logger = logger
}

// Close ends the watches and waits for them to stop. No Reader may be in use.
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

// acquire adds reader to the watch of ref, and starts that watch if it does not exist. The reader must not hold the watch
// already.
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

// release removes reader from a watch, and ends the watch if no reader is left.
func (p *Pool) release(reader *Reader, watch *sourceWatch) {
	ref := watch.ref
	if held := p.tenants[reader.tenant]; held != nil {
		held[ref]--
		if held[ref] == 0 {
			delete(held, ref)
		}
		if len(held) == 0 {
			delete(p.tenants, reader.tenant)
		}
	}
	watch.readers = slices.DeleteFunc(watch.readers, func(r *Reader) bool { return r == reader })
	if len(watch.readers) == 0 {
		p.unfollow(watch)
		delete(p.watches, ref)
		p.groupOf(ref).remove()
	}
}

// newContext returns the context for a watch. It has no parent, because a watch outlives the call that starts it.
func (p *Pool) newContext() (context.Context, context.CancelFunc) {
	return context.WithCancel(klog.NewContext(context.Background(), p.logger))
}

// follow starts watching an object by name.
func (p *Pool) follow(watch *sourceWatch) {
	var ctx context.Context
	ctx, watch.cancel = p.newContext()
	p.named++
	f := &nameWatch{pool: p, watch: watch, backoff: kube.Backoff()}
	f.run(ctx, (*nameWatch).connect)
}

// unfollow stops the object's watch by name, if it has one.
func (p *Pool) unfollow(watch *sourceWatch) {
	if watch.cancel != nil {
		watch.cancel()
		watch.cancel, watch.disconnect = nil, nil
		p.named--
	}
}

// revoke takes a watch from its readers and wakes them, so that they ask for the object again.
func (p *Pool) revoke(watch *sourceWatch) {
	for _, reader := range slices.Clone(watch.readers) {
		reader.drop(func(h heldWatch) bool { return h.sourceWatch == watch })
		reader.wake()
	}
}

// admit returns a refusal if watching an object would exceed a limit. At the total limit, a cluster-scoped target evicts a
// watch that only namespaced targets use.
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

// evict ends one watch by name that only namespaced targets use. It returns false if there is no such watch.
func (p *Pool) evict() bool {
	for _, held := range p.tenants {
		for ref := range held {
			if watch := p.watches[ref]; watch.cancel != nil && !slices.ContainsFunc(watch.readers, func(r *Reader) bool { return r.tenant == "" }) {
				p.revoke(watch)
				return true
			}
		}
	}
	return false
}
