// Package daemon runs package injector as a process. It adds leader election, the probes and the metrics server.
//
// The run command builds a Config from its flags, and calls Run.
package daemon

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/pkg/errors"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/version"
	"github.com/cainjector/cainjector/pkg/injector"
)

// shutdownTimeout is well within Kubernetes' default grace period of 30 s.
const shutdownTimeout = 10 * time.Second

// Config configures the daemon. An empty address turns that server off.
type Config struct {
	REST     *rest.Config
	Injector injector.Options
	Election Election
	// Settings are announced on the Lease, so that status and inject can plan as the daemon does.
	Settings lease.Settings

	MetricsAddress  string
	MetricsTLS      *TLS
	ProbeAddress    string
	ProfilerAddress string
}

// Run runs the daemon until ctx ends, and then returns nil. It returns early with the first error that a retry cannot fix.
func Run(ctx context.Context, config Config) error {
	klog.FromContext(ctx).Info("Starting cainjector", "version", version.Get(), "server", config.REST.Host)
	if config.ProfilerAddress == "" {
		runtime.MemProfileRate = 0 // Nobody could read the samples, and their table takes over a megabyte.
	}
	limitProcs()
	parts, err := assemble(ctx, config)
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	for _, part := range parts {
		group.Go(func() error { return part(ctx) })
	}
	stopped := make(chan error, 1)
	go func() { stopped <- group.Wait() }()

	<-ctx.Done()
	klog.FromContext(ctx).Info("Shutting down")
	select {
	case err := <-stopped:
		return err
	case <-time.After(shutdownTimeout):
		return errors.Wrapf(context.Cause(ctx), "shutdown did not finish in %s", shutdownTimeout)
	}
}

// runnable is a component of the daemon. It runs until its context ends.
type runnable func(context.Context) error

// assemble builds the daemon's components. Every step that can fail permanently is here, so that a mistake shows before
// anything is written.
func assemble(ctx context.Context, config Config) ([]runnable, error) {
	config.Injector.Metrics = metrics.Registry
	core, err := injector.New(config.REST, config.Injector)
	if err != nil {
		return nil, err
	}
	if err := metrics.Registry.Register(buildInfo()); err != nil {
		return nil, errors.Wrap(err, "registering metrics")
	}

	ready := &readiness{injector: core}
	leases, err := newLeaseClient(config.REST, config.Election)
	if err != nil {
		return nil, err
	}
	revoked := lease.NewRevocations(klog.FromContext(ctx), config.Injector.Distrust, core.SetDistrust)
	lead := func(ctx context.Context) error {
		config.Election.leadUnelected(ctx, lease.NewClient(leases, "", config.Settings, revoked), core.Lead)
		return nil
	}
	if config.Election.Enabled {
		ready.lease, err = newLeaseLock(leases, config.Election, config.Settings, revoked)
		if err != nil {
			return nil, err
		}
		lead = func(ctx context.Context) error {
			var adding sync.WaitGroup
			ctx, stop := context.WithCancel(ctx)
			defer adding.Wait()
			defer stop()
			adding.Go(func() { ready.lease.whileLeaderless(ctx, core.AddWhile) })
			return config.Election.run(ctx, ready.lease, func(term context.Context) { core.LeadWhile(term, ready.lease.held) })
		}
	}

	servers, err := listen(ctx, config, probes(core.Healthy, ready.check))
	if err != nil {
		return nil, err
	}
	return append(servers, core.Run, lead, tuneGC, func(ctx context.Context) error { return logServerVersion(ctx, config.REST) }), nil
}

func buildInfo() prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name:        "cainjector_build_info",
		Help:        "The version of this build. Always 1.",
		ConstLabels: prometheus.Labels{"version": version.Get(), "goversion": runtime.Version()},
	}, func() float64 { return 1 })
}

// logServerVersion logs the API server's version, and retries until the API server answers. It logs no failure, since the
// controllers do.
func logServerVersion(ctx context.Context, config *rest.Config) error {
	client, err := kube.NewClient(config)
	if err != nil {
		return err
	}
	for backoff := kube.Backoff(); ctx.Err() == nil; kube.Sleep(ctx, clock.RealClock{}, backoff.Step()) {
		if serverVersion, err := client.Version(ctx); err == nil {
			klog.FromContext(ctx).Info("Connected to the API server", "serverVersion", serverVersion)
			break
		}
	}
	return nil
}
