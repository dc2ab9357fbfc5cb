// Package injector keeps the CA fields of Kubernetes objects up to date with the sources that their
// annotations name. [Run] is all that an embedding program needs. A program with several replicas
// runs an [Injector] on each, and calls [Injector.Lead] on one at a time.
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
	if i.events, err = reconcile.NewEvents(client, i.gate, i.addGate, tracker, i.clock); err != nil {
		return nil, err
	}
	resolving := options.resolver()
	resolving.Requeue = i.requeue
	i.resolver = resolve.New(resolving)
	finder := targetclient.Finder{Client: client, Managed: i.resolver.Target, Unmanaged: true, Revisions: &targetclient.Revisions{}}
	checker := diagnosis.Checker{
		Prober:     probe.Prober{Client: client, Dial: options.Dial, ThroughAPIServer: options.VerifyThroughAPIServer},
		NeedsProxy: options.VerifyThroughAPIServer,
		SecretsIn:  resolving.Scope.Has,
		Excluded:   resolving.Excluded,
		Restarts:   options.restarts(),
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

// Run watches and plans until ctx ends. It may be called once. An API server that is away or
// says no is retried, and is no reason to return.
func (i *Injector) Run(ctx context.Context) error {
	defer i.pool.Close()
	defer i.events.Start(ctx)()

	group, ctx := errgroup.WithContext(ctx)
	i.pool.SetLogger(klog.FromContext(ctx))
	for _, c := range i.controllers {
		ctx := klog.NewContext(ctx, klog.FromContext(ctx).WithValues("kind", c.kind.Name()))
		group.Go(func() error { return c.watch(ctx) })
		group.Go(func() error { return c.work(ctx) })
	}
	return errors.WithStack(group.Wait())
}

// Lead lets the injector write, send Events and check servers until ctx ends, and returns once it has stopped doing so.
// It can be called again when the replica is elected again.
func (i *Injector) Lead(ctx context.Context) {
	i.LeadWhile(ctx, func() bool { return true })
}

// LeadWhile is Lead for a lease that runs out. Just before each write it asks held whether the clock says that the lease
// still holds, because a process that was paused learns too late that it has lost it. Once held is false, ctx should end.
func (i *Injector) LeadWhile(ctx context.Context, held func() bool) {
	i.pool.Refresh() // A standby's watch may have stalled with nothing to show it.
	i.gate.Begin(ctx, held)
	defer i.gate.End()
	i.requeueAll()
	i.monitor.Run(ctx)
}

// AddWhile is for a time when the lease cannot be written and nobody renews it, as when a webhook with a wrong bundle
// refuses it. Until ctx ends, and while leaderless is true, the injector adds CAs, removes only distrusted ones, checks
// servers and reports. It restarts nothing.
func (i *Injector) AddWhile(ctx context.Context, leaderless func() bool) {
	i.pool.Refresh()
	i.addGate.Begin(ctx, leaderless)
	defer i.addGate.End()
	i.requeueAll()
	i.monitor.Observe(ctx)
}

// SetDistrust replaces Options.Distrust. The fingerprints are as bundle.ParseFingerprint returns them.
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

// Synced returns nil if each kind has been listed or is known to be failing.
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

// Healthy returns an error only if a worker or one of the leader's loops is stuck, which no failure of the cluster can cause.
func (i *Injector) Healthy() error {
	for _, c := range i.controllers {
		if key, ok := c.reconciler.StartedBefore(i.clock.Now().Add(-stuckAfter)); ok {
			return errors.Errorf("the worker for %s %s has not finished in %s", c.kind.Name(), target.DisplayName(key), stuckAfter)
		}
	}
	return i.monitor.Healthy(i.clock.Now())
}
