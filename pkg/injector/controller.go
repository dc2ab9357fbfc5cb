package injector

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimecontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	runtimereconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/cluster/watch"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/target"
)

const (
	// discoveryPeriod is how often a declared kind's version is looked up.
	discoveryPeriod = 8 * time.Second
	// stuckAfter is how long a reconcile may run before the liveness probe fails. It is far beyond the sum of the deadlines
	// within a reconcile.
	stuckAfter = 3 * time.Minute
)

type queue = workqueue.TypedRateLimitingInterface[runtimereconcile.Request]

// controller watches the targets of one kind, and runs the workers that reconcile them.
type controller struct {
	kind       *target.Kind
	raw        *kube.Client
	clock      clock.Clock
	workers    int
	cache      *watch.Cache[target.Target]
	reconciler *reconcile.Reconciler

	client atomic.Pointer[targetclient.Client]
	queue  atomic.Pointer[queue]
}

func (i *Injector) newController(kind *target.Kind, raw *kube.Client, workers int, dependencies reconcile.Dependencies) *controller {
	c := &controller{kind: kind, raw: raw, clock: dependencies.Clock, workers: workers}
	c.cache = watch.NewCache(dependencies.Clock,
		func(object client.Object) *target.Target {
			if kind.IsBuiltin() { // Whether or not the object is a target.
				i.monitor.Restarter.TargetChanged()
			}
			t := dependencies.Resolver.Target(kind, object)
			if t != nil {
				t.Seen = dependencies.Clock.Now()
			}
			return t
		},
		func(key types.NamespacedName) { c.enqueue(key) },
	)
	c.reconciler = reconcile.New(reconcile.Config{
		Dependencies: dependencies,
		Kind:         kind,
		Cache:        relistingCache{c.cache, i.pool},
		Client:       func() reconcile.Client { return c.client.Load() },
		NewReader: func(key types.NamespacedName) reconcile.SourceReader {
			return i.pool.NewReader(key.Namespace, func() { c.enqueue(key) })
		},
	})
	return c
}

// relistingCache lists the sources again whenever it lists the targets again. Whatever stalled the watch of the targets may
// have stalled the watches of the sources too.
type relistingCache struct {
	*watch.Cache[target.Target]
	pool *watch.Pool
}

func (c relistingCache) Relist() bool {
	relisted := c.Cache.Relist()
	if relisted {
		c.pool.Refresh()
	}
	return relisted
}

// enqueue queues targets for a reconcile. It does nothing before the workers start, since they queue every target then.
func (c *controller) enqueue(keys ...types.NamespacedName) {
	if queue := c.queue.Load(); queue != nil {
		for _, key := range keys {
			(*queue).Add(runtimereconcile.Request{NamespacedName: key})
		}
	}
}

// runWorkers runs the workers until ctx ends.
func (c *controller) runWorkers(ctx context.Context) error {
	logger := klog.FromContext(ctx)
	workers, err := runtimecontroller.NewUnmanaged(c.kind.Name(), runtimecontroller.Options{
		Reconciler:              c.reconciler,
		MaxConcurrentReconciles: c.workers,
		SkipNameValidation:      new(true), // A process may run several injectors.
		Logger:                  logger,
		LogConstructor: func(request *runtimereconcile.Request) klog.Logger {
			if request == nil {
				return logger.V(1)
			}
			return logger.WithValues("target", target.DisplayName(request.NamespacedName))
		},
	})
	if err != nil {
		return errors.Wrapf(err, "making the %s controller", c.kind.Name())
	}
	if err := workers.Watch(source.Func(func(_ context.Context, queue queue) error {
		c.queue.Store(&queue)
		c.enqueue(c.cache.Keys()...)
		return nil
	})); err != nil {
		return errors.Wrapf(err, "connecting the %s controller", c.kind.Name())
	}
	return errors.Wrapf(workers.Start(ctx), "running the %s controller", c.kind.Name())
}

// watch keeps the cache filled until ctx ends. It notices when the kind is installed, removed, or served at another version.
func (c *controller) watch(ctx context.Context) error {
	var current target.Served
	stop := func() {}
	defer func() { stop() }()

	for {
		served, err := targetclient.Discover(ctx, c.raw, c.kind)
		switch {
		case err == nil && served != current:
			stop()
			client, err := targetclient.New(c.raw, c.kind, served)
			if err != nil {
				return err
			}
			current, stop = served, c.startCache(ctx, client, served)
		case errors.Is(err, kube.ErrNotServed):
			stop()
			current = target.Served{}
			c.cache.Clear()
			c.cache.Report(ctx, err)
		case err != nil && current == target.Served{}:
			c.cache.Report(ctx, err)
		}

		if !kube.Sleep(ctx, c.clock, wait.Jitter(discoveryPeriod, 0.1)) {
			return nil
		}
	}
}

// startCache fills the cache from a client in the background, until stop is called.
func (c *controller) startCache(ctx context.Context, client *targetclient.Client, served target.Served) (stop func()) {
	c.client.Store(client)
	ctx, cancel := context.WithCancel(klog.NewContext(ctx, klog.FromContext(ctx).WithValues("version", served.Version)))
	var running sync.WaitGroup
	running.Go(func() { c.cache.Run(ctx, client.Collection()) })
	return func() {
		cancel()
		running.Wait()
	}
}
