// Package injector keeps the CA fields of Kubernetes objects up to date with the sources that their annotations name. It is
// the public API, and the daemon is built on it: it runs one controller for each kind of target.
//
// [Run] is all that an embedding program needs. A program with several replicas runs an [Injector] on each replica, and
// calls [Injector.Lead] on one replica at a time. [Query] reports on the targets and changes nothing.
package injector

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/cluster/watch"
	"github.com/cainjector/cainjector/internal/diagnosis"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/monitor"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Run injects until ctx ends, as the only replica. It logs to the logger in ctx.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	injector, err := New(config, options)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return injector.Run(ctx) })
	group.Go(func() error { injector.Lead(ctx); return nil })
	return errors.WithStack(group.Wait())
}

// Injector watches targets and their sources. It writes only while it leads.
type Injector struct {
	controllers   []*controller
	pool          *watch.Pool
	gate, addGate *reconcile.LeaderGate
	resolver      *resolve.Resolver
	events        *reconcile.Events
	monitor       *monitor.Monitor
	clock         clock.WithDelayedExecution
	startup       startup
}

// New validates options and makes no request.
func New(config *rest.Config, options Options) (*Injector, error) {
	options, err := options.complete(config)
	if err != nil {
		return nil, err
	}
	restarts := options.RestartStaleServers != RestartNever
	if options.VerifyInterval == 0 && (options.Retention == bundle.RetainUntilUnused() || restarts || options.VerifyThroughAPIServer) {
		return nil, errors.New("the retention until-unused, RestartStaleServers and VerifyThroughAPIServer each need a VerifyInterval")
	}
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}

	i := &Injector{gate: &reconcile.LeaderGate{}, addGate: &reconcile.LeaderGate{}, clock: clock.RealClock{}}
	limits := watch.Limits{
		Total: options.MaxWatches, PerTenant: options.MaxWatchesPerNamespace, Namespaces: options.Namespaces, Ignored: options.IgnoreNamespaces,
	}
	if !options.WatchByName {
		limits.ByName = watch.DefaultByName
	}
	tracker := reconcile.NewWriteTracker(i.clock)
	i.pool = watch.NewPool(watch.NewLive(client, i.clock), limits)
	i.events, err = reconcile.NewEvents(client, i.gate, i.addGate, tracker, i.clock)
	if err != nil {
		return nil, err
	}
	resolving := options.resolverConfig()
	resolving.Requeue = i.requeue
	i.resolver = resolve.New(resolving)
	finder := targetclient.Finder{Client: client, Managed: i.resolver.Target, Unmanaged: true, Revisions: &targetclient.Revisions{}}
	checker := diagnosis.Checker{
		Prober:     probe.Prober{Client: client, Dial: options.Dial, ThroughAPIServer: options.VerifyThroughAPIServer},
		NeedsProxy: options.VerifyThroughAPIServer,
		SecretsIn:  resolving.Scope.Has,
		Excluded:   resolving.Excluded,
		Restarts:   options.restartPolicy(),
		Restarted:  &workload.RestartLog{},
		List:       finder.List,
		Now:        time.Now,
	}
	if slices.ContainsFunc(options.Sources, func(s sources.Source) bool { return s.Info().Annotation == sources.CertificateAnnotation }) {
		checker.CertificatesIn = resolving.Scope.Has
	}
	i.monitor = monitor.New(monitor.Config{
		Checker: checker, Finder: finder, Kinds: options.kinds(), VerifyInterval: options.VerifyInterval, AuditInterval: options.AuditInterval,
		Changed: i.requeue, Gate: i.gate, Events: i.events, Clock: i.clock,
	})

	dependencies := reconcile.Dependencies{
		Resolver:         i.resolver,
		RivalStopped:     (&lease.Rival{Client: client, MaxAge: reconcile.RivalPollPeriod}).Stopped,
		AddGate:          i.addGate,
		Verifier:         i.monitor.Verifier,
		Gate:             i.gate,
		Tracker:          tracker,
		Events:           i.events,
		Metrics:          reconcile.NewMetrics(options.kinds()),
		Clock:            i.clock,
		ResyncPeriod:     options.ResyncPeriod,
		ReleaseOwnership: options.ReleaseOwnership,
	}
	for _, kind := range options.kinds() {
		i.controllers = append(i.controllers, i.newController(kind, client, options.Workers, dependencies))
	}

	if options.Metrics != nil {
		if err := options.Metrics.Register(collector{Injector: i, writes: dependencies.Metrics}); err != nil {
			return nil, errors.Wrap(err, "registering metrics")
		}
	}
	return i, nil
}

// Run watches and plans until ctx ends. It may be called once. It retries when the API server is unreachable or forbids a
// request, and does not return for either.
func (i *Injector) Run(ctx context.Context) error {
	defer i.pool.Close()
	defer i.events.Start(ctx)()

	group, ctx := errgroup.WithContext(ctx)
	i.pool.SetLogger(klog.FromContext(ctx))
	for _, c := range i.controllers {
		ctx := klog.NewContext(ctx, klog.FromContext(ctx).WithValues("kind", c.kind.Name()))
		group.Go(func() error { return c.watch(ctx) })
		group.Go(func() error { return c.runWorkers(ctx) })
	}
	return errors.WithStack(group.Wait())
}

// Lead lets the injector write, send Events and check servers until ctx ends, and returns when those have stopped. It can be
// called again when the replica is elected again.
func (i *Injector) Lead(ctx context.Context) {
	i.LeadWhile(ctx, func() bool { return true })
}

// LeadWhile is like Lead, for a Lease that can expire. Just before each write it calls held, which must report whether the
// Lease is still valid by the clock. A process that was paused would otherwise learn too late that it has lost the Lease.
// The caller should end ctx once held returns false.
func (i *Injector) LeadWhile(ctx context.Context, held func() bool) {
	i.pool.Refresh() // A watch may have stalled unnoticed while the replica stood by.
	i.gate.Begin(ctx, held)
	defer i.gate.End()
	i.requeueAll()
	i.monitor.Run(ctx)
}

// AddWhile lets the injector work without a leader, until ctx ends and for as long as leaderless returns true. Call it when
// the Lease cannot be written and no replica renews it, as when a webhook with a wrong bundle refuses the Lease. The
// injector then adds CAs, removes only distrusted CAs, checks servers and reports. It restarts nothing.
func (i *Injector) AddWhile(ctx context.Context, leaderless func() bool) {
	i.pool.Refresh()
	i.addGate.Begin(ctx, leaderless)
	defer i.addGate.End()
	i.requeueAll()
	i.monitor.Observe(ctx)
}

// SetDistrust replaces Options.Distrust. The fingerprints must have the form that bundle.ParseFingerprint returns.
func (i *Injector) SetDistrust(fingerprints []bundle.Fingerprint) {
	i.resolver.SetDistrust(slices.Clone(fingerprints))
	i.requeueAll()
}

func (i *Injector) requeueAll() {
	for _, c := range i.controllers {
		c.enqueue(c.cache.Keys()...)
	}
}

// requeue queues a target of any kind.
func (i *Injector) requeue(id resolve.ObjectID) {
	for _, c := range i.controllers {
		if c.kind.GroupResource() == id.Resource {
			c.enqueue(id.Key)
		}
	}
}

// Synced returns nil once each kind has been listed, or is known to be failing.
func (i *Injector) Synced() error {
	errs := make([]error, len(i.controllers))
	for n, c := range i.controllers {
		errs[n] = errors.Wrap(c.cache.Err(), c.kind.Name())
	}
	return i.startup.synced(errs, i.clock.Now())
}

// Settled returns nil if the injector is synced and has injected or refused every target.
func (i *Injector) Settled() error {
	if err := i.Synced(); err != nil {
		return err
	}
	for _, c := range i.controllers {
		if key, ok := c.reconciler.Unsettled(c.cache.Keys()); ok {
			return errors.Errorf("%s %s has not been injected yet", c.kind.Name(), target.DisplayName(key))
		}
	}
	return nil
}

// Healthy returns an error only if a worker or a loop of the leader is stuck. No failure of the cluster can cause that.
func (i *Injector) Healthy() error {
	for _, c := range i.controllers {
		if key, ok := c.reconciler.StartedBefore(i.clock.Now().Add(-stuckAfter)); ok {
			return errors.Errorf("the worker for %s %s has not finished in %s", c.kind.Name(), target.DisplayName(key), stuckAfter)
		}
	}
	return i.monitor.Healthy(i.clock.Now())
}
