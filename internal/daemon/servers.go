package daemon

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/pkg/errors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/cainjector/cainjector/internal/daemon/servingcert"
)

// TLS secures the metrics server.
type TLS struct {
	// Dynamic, if set, issues the serving certificate. Otherwise CertFile and KeyFile hold it, and are read again when they
	// change.
	Dynamic           *servingcert.Config
	CertFile, KeyFile string
	CipherSuites      []uint16
	MinVersion        uint16
}

// server is an HTTP server that has not been bound yet.
type server struct {
	name, address string
	handler       http.Handler
	tls           *tls.Config
}

// listen binds the servers that have an address.
func listen(ctx context.Context, config Config, probes http.Handler) ([]runnable, error) {
	var parts []runnable
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics.Registry, promhttp.HandlerOpts{}))
	metricsServer := server{name: "metrics", address: config.MetricsAddress, handler: mux}
	if secure := config.MetricsTLS; secure != nil && config.MetricsAddress != "" {
		metricsServer.tls = &tls.Config{CipherSuites: secure.CipherSuites, MinVersion: secure.MinVersion}
		if secure.Dynamic != nil {
			source, err := servingcert.New(config.REST, *secure.Dynamic)
			if err != nil {
				return nil, err
			}
			metricsServer.tls.GetCertificate, parts = source.GetCertificate, append(parts, source.Run)
		} else {
			watcher, err := certwatcher.New(secure.CertFile, secure.KeyFile)
			if err != nil {
				return nil, errors.Wrap(err, "loading the metrics server's certificate")
			}
			metricsServer.tls.GetCertificate, parts = watcher.GetCertificate, append(parts, watcher.Start)
		}
	}

	for _, s := range []server{
		metricsServer,
		{name: "probes", address: config.ProbeAddress, handler: probes},
		{name: "profiler", address: config.ProfilerAddress, handler: profilerHandler()},
	} {
		if s.address == "" {
			continue
		}
		serve, err := s.bind(ctx)
		if err != nil {
			return nil, err
		}
		parts = append(parts, serve)
	}
	return parts, nil
}

func (s server) bind(ctx context.Context) (runnable, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.address)
	if err != nil {
		return nil, errors.Wrapf(err, "serving %s", s.name)
	}
	klog.FromContext(ctx).Info("Serving "+s.name, "address", listener.Addr().String(), "tls", s.tls != nil)
	if s.tls != nil {
		listener = tls.NewListener(listener, s.tls)
	}

	return func(ctx context.Context) error {
		httpServer := &http.Server{Handler: s.handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 90 * time.Second,
			ErrorLog: klog.NewStandardLogger("INFO")}
		// No response of these servers is worth delaying a shutdown for.
		defer context.AfterFunc(ctx, func() { _ = httpServer.Close() })()
		if err := httpServer.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return errors.Wrapf(err, "serving %s", s.name)
		}
		return nil
	}, nil
}

// profilerHandler serves pprof. It avoids http.DefaultServeMux, to which any imported package may add a page.
func profilerHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/cmdline", pprof.Cmdline)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return mux
}
