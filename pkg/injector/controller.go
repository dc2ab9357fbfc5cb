package injector

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimecontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/watch"
)

const (
	// discoveryPeriod is how often a declared kind's version is looked up.
	discoveryPeriod = 8 * time.Second
	// stuckAfter is far beyond the sum of the deadlines of one pass.
	stuckAfter = 3 * time.Minute
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// controller serves the targets of one kind.
type controller struct {
	injector   *Injector
	kind       *Kind
	releaseOwn bool

	binding atomic.Pointer[binding]
	cache   *watch.Cache[target]
	queue   atomic.Pointer[queue]

	mu       sync.RWMutex
	memories map[types.NamespacedName]*memory
}

func newController(injector *Injector, kind *Kind) *controller {
	c := &controller{
		injector:   injector,
		kind:       kind,
		releaseOwn: slices.Contains(injector.options.ReleaseOwnership, kind.name),
		memories:   map[types.NamespacedName]*memory{},
	}
	c.cache = watch.NewCache(
		func(object client.Object) *target { return c.binding.Load().reduce(object, injector.planner.words) },
		func(key types.NamespacedName) { c.enqueue(key) },
	)
	return c
}

// enqueue does nothing before the workers start, which then take up every target.
func (c *controller) enqueue(keys ...types.NamespacedName) {
	if queue := c.queue.Load(); queue != nil {
		for _, key := range keys {
			(*queue).Add(reconcile.Request{NamespacedName: key})
		}
	}
}

// work runs the workers until ctx ends.
func (c *controller) work(ctx context.Context) error {
	logger := klog.FromContext(ctx)
	workers, err := runtimecontroller.NewUnmanaged(c.kind.name, runtimecontroller.Options{
		Reconciler:              c,
		MaxConcurrentReconciles: c.injector.options.Workers,
		SkipNameValidation:      new(true), // A process may run several injectors.
		Logger:                  logger,
		LogConstructor: func(request *reconcile.Request) klog.Logger {
			if request == nil {
				return logger.V(1)
			}
			return logger.WithValues("target", displayName(request.NamespacedName))
		},
	})
	if err != nil {
		return errors.Wrapf(err, "making the %s controller", c.kind.name)
	}
	if err := workers.Watch(source.Func(func(_ context.Context, queue queue) error {
		c.queue.Store(&queue)
		c.enqueue(c.cache.Keys()...)
		return nil
	})); err != nil {
		return errors.Wrapf(err, "connecting the %s controller", c.kind.name)
	}
	return errors.Wrapf(workers.Start(ctx), "running the %s controller", c.kind.name)
}

// watch keeps the cache filled until ctx ends, following the kind as it arrives, goes or changes version.
func (c *controller) watch(ctx context.Context) error {
	var current kube.Served
	stop := func() {}
	defer func() { stop() }()

	for {
		served, err := c.kind.locate(ctx, c.injector.client)
		switch {
		case err == nil && served != current:
			stop()
			binding, err := c.kind.bind(c.injector.client, served)
			if err != nil {
				return err
			}
			current, stop = served, c.fill(ctx, binding)
		case errors.Is(err, kube.ErrNotServed):
			stop()
			current = kube.Served{}
			c.cache.Clear()
			c.cache.Report(ctx, err)
		case err != nil && current == kube.Served{}:
			c.cache.Report(ctx, err)
		}

		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait.Jitter(discoveryPeriod, 0.1)):
		}
	}
}

// fill runs the cache on a binding until the function that it returns is called.
func (c *controller) fill(ctx context.Context, binding *binding) (stop func()) {
	c.binding.Store(binding)
	ctx, cancel := context.WithCancel(klog.NewContext(ctx, klog.FromContext(ctx).WithValues("version", binding.served.Version)))
	var running sync.WaitGroup
	running.Go(func() { c.cache.Run(ctx, binding.collection()) })
	return func() {
		cancel()
		running.Wait()
	}
}
