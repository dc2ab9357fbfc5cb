package watch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/pkg/sources"
)

const (
	// DefaultByName is roughly the number of watches by name that cost the API server as much as one watch of the whole
	// resource.
	DefaultByName = 200
	// debouncePause is how long a new group waits for another object, before it concludes that its objects are few.
	debouncePause = 10 * time.Millisecond
	// reviewPeriod is how often a group with many objects checks again whether RBAC allows a watch of metadata.
	reviewPeriod = time.Minute
	// minPerNamespace is the fewest objects in a namespace for which a watch of that namespace is considered. It does not
	// apply if the injector is limited to given namespaces.
	minPerNamespace = 10
)

// resourceGroup chooses whether the objects of one resource are watched by name, or through a watch of metadata. The Pool's lock
// guards it.
type resourceGroup struct {
	pool     *Pool
	resource *sources.Resource
	// size counts the resource's objects in the pool. refused has some of the objects that a limit kept out of the pool.
	size    int
	refused sets.Set[sources.Ref]
	// metadataWatches has the watches of metadata by namespace. The key of the cluster-wide watch is "".
	metadataWatches map[string]*metadataWatch
	// cancel stops the watches of metadata. It is nil while the objects are few.
	cancel context.CancelFunc
	// deciding is true until it is known whether the objects are many, and if so which watches RBAC allows.
	deciding bool
}

func (p *Pool) groupOf(ref sources.Ref) *resourceGroup {
	if p.groups[ref.Resource] == nil {
		p.groups[ref.Resource] = &resourceGroup{
			pool: p, resource: ref.Resource, refused: sets.New[sources.Ref](), metadataWatches: map[string]*metadataWatch{},
		}
	}
	return p.groups[ref.Resource]
}

func (g *resourceGroup) metadataWatchFor(ref sources.Ref) *metadataWatch {
	return cmp.Or(g.metadataWatches[""], g.metadataWatches[ref.Namespace])
}

// needsNoWatchFor reports whether an object could be added without opening a watch by name.
func (g *resourceGroup) needsNoWatchFor(ref sources.Ref) bool {
	return g.deciding || g.metadataWatchFor(ref) != nil
}

func (g *resourceGroup) add(watch *sourceWatch) {
	g.size++
	if g.size == 1 && g.pool.limits.ByName > 0 && g.cancel == nil {
		g.debounce()
	}
	g.refused.Delete(watch.ref)
	g.widenIfMany()
	if f := g.metadataWatchFor(watch.ref); f != nil {
		f.add(watch)
	} else if !g.deciding { // While deciding, wait, so that a start does not open thousands of watches only to close them.
		g.pool.follow(watch)
	}
}

// debounce delays the watches by name for as long as objects keep arriving, as they do at a start. The Pool's lock must be
// held.
func (g *resourceGroup) debounce() {
	p, size := g.pool, g.size
	g.deciding = true
	p.clock.AfterFunc(debouncePause, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		switch {
		case g.cancel != nil || !g.deciding: // The objects are many, or the pool is closed.
		case g.size > size:
			g.debounce()
		default:
			g.deciding = false
			g.assign()
		}
	})
}

// refuse counts an object that a limit kept out of the pool, since a watch of metadata may make room for the object.
func (g *resourceGroup) refuse(ref sources.Ref) {
	if g.cancel == nil && len(g.refused) <= g.pool.limits.ByName {
		g.refused.Insert(ref)
		g.widenIfMany()
	}
}

// remove counts a removed object. The group returns to watches by name only at half the threshold, so that the mode does not
// flap.
func (g *resourceGroup) remove() {
	g.size--
	if g.cancel != nil && g.size+len(g.refused) < g.pool.limits.ByName/2 && g.size+g.pool.named <= g.pool.limits.Total {
		g.stop()
		g.assign()
	}
}

func (g *resourceGroup) stop() {
	if g.cancel != nil {
		g.cancel()
	}
	g.cancel, g.deciding = nil, false
	clear(g.metadataWatches)
	clear(g.refused)
}

func (g *resourceGroup) widenIfMany() {
	if threshold := g.pool.limits.ByName; threshold > 0 && g.cancel == nil && g.size+len(g.refused) > threshold {
		var ctx context.Context
		ctx, g.cancel = g.pool.newContext()
		g.deciding = true
		g.pool.running.Go(func() { g.review(ctx) })
	}
}

// review opens the watches of metadata that RBAC allows, and checks again every reviewPeriod.
func (g *resourceGroup) review(ctx context.Context) {
	for p := g.pool; ctx.Err() == nil; kube.Sleep(ctx, p.clock, reviewPeriod) {
		var allowed []string
		for _, scope := range g.scopes() {
			if g.mayWatch(ctx, scope) {
				allowed = append(allowed, scope)
				if scope == "" {
					break
				}
			}
		}
		p.locked(ctx, func() { g.open(ctx, allowed) })

	}
}

// locked calls do under the Pool's lock, unless ctx has ended.
func (p *Pool) locked(ctx context.Context, do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if ctx.Err() == nil {
		do()
	}
}

// scopes returns the namespaces that have no watch of metadata and would gain from one. "" stands for the whole cluster, and
// comes first.
func (g *resourceGroup) scopes() (scopes []string) {
	p := g.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	counts := map[string]int{}
	for _, ref := range slices.AppendSeq(g.refused.UnsortedList(), maps.Keys(p.watches)) {
		if ref.Resource == g.resource && g.metadataWatchFor(ref) == nil {
			counts[ref.Namespace]++
		}
	}
	if g.metadataWatches[""] != nil || g.cancel == nil {
		return nil
	}
	if len(p.limits.Namespaces) == 0 || counts[""] > 0 {
		scopes = append(scopes, "")
	}
	for namespace, count := range counts {
		if namespace != "" && (count >= minPerNamespace || len(p.limits.Namespaces) > 0) {
			scopes = append(scopes, namespace)
		}
	}
	return scopes
}

func (g *resourceGroup) mayWatch(ctx context.Context, namespace string) bool {
	return !slices.ContainsFunc([]string{"watch", "list", "get"}, func(verb string) bool {
		// If the access review fails, the objects are watched by name until the next review.
		allowed, _ := g.pool.live.client.Allowed(ctx, finding.RightTo(verb, g.resource.GroupResource), namespace)
		return !allowed
	})
}

func (g *resourceGroup) open(ctx context.Context, scopes []string) {
	for _, scope := range scopes {
		if scope == "" {
			for _, f := range g.metadataWatches {
				f.cancel()
			}
			clear(g.metadataWatches)
		}
		g.metadataWatches[scope] = startMetadataWatch(ctx, g, scope)
		g.pool.logger.Info("Watching sources through one watch of metadata", "resource", g.resource.String(), "namespace", scope)
	}
	if g.deciding || len(scopes) > 0 {
		g.deciding = false
		g.assign()
		g.pool.wakeWaiting()
	}
}

// dropForbidden ends a watch of metadata that has turned out to be forbidden. Its objects are then watched by name.
func (g *resourceGroup) dropForbidden(f *metadataWatch) {
	g.pool.logger.Info("The watch of metadata is forbidden; watching sources by name",
		"resource", g.resource.String(), "namespace", f.namespace)
	f.cancel()
	delete(g.metadataWatches, f.namespace)
	g.assign()
}

// assign hands each object to its watch of metadata, or else starts a watch by name. Both read the object afresh, so no
// change is lost in the switch.
func (g *resourceGroup) assign() {
	p := g.pool
	var excess []*sourceWatch
	for ref, watch := range p.watches {
		switch f := g.metadataWatchFor(ref); {
		case ref.Resource != g.resource:
		case f != nil:
			p.unfollow(watch)
			f.add(watch)
		case watch.cancel != nil:
		case p.named < p.limits.Total:
			watch.lagging = true
			p.follow(watch)
		default:
			excess = append(excess, watch)
		}
	}
	for _, watch := range excess {
		p.revoke(watch)
	}
}
