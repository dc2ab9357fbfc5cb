package daemon

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/cainjector/cainjector/pkg/injector"
)

// probes serves the liveness and readiness checks. Unlike controller-runtime's handler, it says why a check fails.
func probes(healthy, ready func() error) http.Handler {
	mux := http.NewServeMux()
	for path, check := range map[string]func() error{"/healthz": healthy, "/readyz": ready} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
			if err := check(); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
			fmt.Fprintln(w, "ok")
		})
	}
	return mux
}

// readiness passes once every target has been injected or refused, or once another replica leads. It then stays passed, so
// that a new target or an outage cannot stall a rollout or hide the metrics.
type readiness struct {
	injector *injector.Injector
	lease    *leaseLock // nil without leader election
	passed   atomic.Bool
}

func (r *readiness) check() error {
	if r.lease != nil {
		if err := r.lease.forbidden(); err != nil {
			return err
		}
	}
	if r.passed.Load() {
		return nil
	}
	if err := r.startedUp(); err != nil {
		return err
	}
	r.passed.Store(true)
	return nil
}

func (r *readiness) startedUp() error {
	if err := r.injector.Synced(); err != nil {
		return err
	}
	if r.lease != nil {
		if standby, err := r.lease.isStandby(time.Now()); standby || err != nil {
			return err
		}
	}
	return r.injector.Settled()
}
