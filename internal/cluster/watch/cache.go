package watch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
)

// ErrNotSynced is the error of a cache that has neither been filled nor failed yet.
var ErrNotSynced = errors.New("not listed yet")

// relistGap is the least time between two lists that Relist causes.
const relistGap = 15 * time.Second

// Cache holds a reduced form of the objects of a Collection that its reduce function keeps.
//
// It drives a reflector and not an informer, because an informer keeps an entry for every object and backs off for up to a
// minute, with no way to change either.
type Cache[T any] struct {
	clock  clock.Clock
	reduce func(client.Object) *T
	notify func(types.NamespacedName)

	mu    sync.RWMutex
	items map[types.NamespacedName]*T
	// lists and watches are tracked separately, because a kind's list may succeed while its watch fails.
	lists, watches requestHealth
	// restart stops the running reflector, and restarted is when Relist last called restart.
	restart   context.CancelFunc
	restarted time.Time
}

// requestHealth tracks the latest result of the lists, or of the watches, of a collection.
type requestHealth struct {
	err    error
	denial kube.Denial
}

// NewCache returns an empty cache. reduce is called for each object as it arrives, and returns nil to drop the object.
// notify is called when an item is added, changed or removed, and must not block.
func NewCache[T any](clock clock.Clock, reduce func(client.Object) *T, notify func(types.NamespacedName)) *Cache[T] {
	return &Cache[T]{
		clock: clock, reduce: reduce, notify: notify,
		items: map[types.NamespacedName]*T{}, lists: requestHealth{err: ErrNotSynced},
	}
}

// Run keeps the cache up to date with a collection until ctx ends. It can be run again, on another collection.
func (c *Cache[T]) Run(ctx context.Context, collection Collection) {
	for ctx.Err() == nil {
		ctx, restart := context.WithCancel(ctx)
		c.mu.Lock()
		c.restart = restart
		c.mu.Unlock()
		c.reflect(ctx, collection)
		restart()
	}
}

// Relist restarts the cache from a fresh list, and reports whether it did. It does nothing within relistGap of the previous
// restart. Call it when the cache has proved to be stale: after etcd is restored, a watch can wait silently for a resource
// version that is far ahead.
func (c *Cache[T]) Relist() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.restart == nil || c.clock.Since(c.restarted) < relistGap {
		return false
	}
	c.restarted = c.clock.Now()
	c.restart()
	return true
}

// reflect lists and watches until ctx ends.
func (c *Cache[T]) reflect(ctx context.Context, collection Collection) {
	source := &toolscache.ListWatch{
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			list, err := c.list(ctx, collection)
			if err != nil {
				c.Report(ctx, err)
			}
			return list, err
		},
		WatchFuncWithContext: func(_ context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			stream, err := collection.watch(ctx, options)
			// A streaming list has not succeeded yet when its watch opens. After most failures of a streaming list, the
			// reflector falls back to a plain list, which reports its own result.
			switch {
			case err == nil || options.SendInitialEvents == nil:
				c.record(ctx, &c.watches, err)
			case utilnet.IsConnectionRefused(err) || apierrors.IsTooManyRequests(err):
				c.Report(ctx, err)
			}
			return stream, err
		},
	}
	reflector := toolscache.NewReflectorWithOptions(source, nil, store[T]{c, func() { c.Report(ctx, nil) }},
		toolscache.ReflectorOptions{Backoff: new(kube.Backoff()), Clock: c.clock})
	// The reflector would log every failed attempt. Report logs only when the failure changes.
	reflector.RunWithContext(klog.NewContext(ctx, logr.Discard()))
}

func (c *Cache[T]) list(ctx context.Context, collection Collection) (runtime.Object, error) {
	list := &metainternalversion.List{}
	version, err := collection.Each(ctx, func(object client.Object) {
		if entry := c.entryOf(object); entry.item != nil {
			list.Items = append(list.Items, entry)
		}
	})
	list.ResourceVersion = version
	return list, err
}

// Report records whether the collection can be listed.
func (c *Cache[T]) Report(ctx context.Context, err error) {
	c.record(ctx, &c.lists, err)
}

// record notes the result of a request, and logs if that changes the cache's error.
func (c *Cache[T]) record(ctx context.Context, h *requestHealth, result error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil || h.denial.InGracePeriod(result, c.clock.Now()) {
		return
	}
	before := cmp.Or(c.lists.err, c.watches.err)
	h.err = result
	err := cmp.Or(c.lists.err, c.watches.err)

	failing := before != nil && !errors.Is(before, ErrNotSynced)
	switch logger := klog.FromContext(ctx); {
	case err == nil && before != nil:
		logger.Info("Watching targets", "annotated", len(c.items))
	case err == nil || errors.Is(err, ErrNotSynced) || failing && apierrors.ReasonForError(err) == apierrors.ReasonForError(before):
	case apierrors.IsForbidden(err):
		logger.Error(err, "Watching targets is forbidden; grant get, list, watch and patch, or leave the kind out of --controllers")
	default:
		logger.Error(err, "Cannot watch targets; retrying")
	}
}

// Err returns nil while the cache is up to date, and otherwise ErrNotSynced or the latest failure.
func (c *Cache[T]) Err() error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return cmp.Or(c.lists.err, c.watches.err)
}

// Get returns an item, which must not be changed, or nil.
func (c *Cache[T]) Get(key types.NamespacedName) *T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.items[key]
}

// Keys returns the keys of all items.
func (c *Cache[T]) Keys() []types.NamespacedName {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Keys(c.items))
}

// Clear removes all items.
func (c *Cache[T]) Clear() {
	c.replace(map[types.NamespacedName]*T{})
}

func (c *Cache[T]) replace(items map[types.NamespacedName]*T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.items {
		c.notify(key)
	}
	for key := range items {
		c.notify(key)
	}
	c.items = items
}

func (c *Cache[T]) set(key types.NamespacedName, item *T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case item != nil:
		c.items[key] = item
	case c.items[key] != nil:
		delete(c.items, key)
	default:
		return
	}
	c.notify(key)
}
