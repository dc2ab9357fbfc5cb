package monitor

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/test/pki"
)

func newMonitor(c Config) *Monitor {
	c.Clock, c.Changed = clock.RealClock{}, func(resolve.ObjectID) {}
	return New(c)
}

func TestVerifierSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, id := time.Now(), resolve.ObjectID{}
		var mu sync.Mutex
		var checks []time.Duration
		seen := probe.Observation{Endpoints: []probe.Endpoint{{Ready: true, Own: probe.Reply{Outcome: probe.RemoteLoopback}}}}
		server := target.Server{URLHost: "hook", Port: 443}
		m := newMonitor(Config{VerifyInterval: time.Hour})
		v := m.Verifier
		v.checkAll = func(_ context.Context, targets []verify.Target) []cause.Diagnosis {
			mu.Lock()
			defer mu.Unlock()
			checks = append(checks, time.Since(start))
			return []cause.Diagnosis{{TargetVerdict: verify.Assess(targets[0], probe.Observations{server: seen}, time.Now())}}
		}
		// after advances the clock, and returns the times of the checks that ran meanwhile.
		after := func(period time.Duration) (times []time.Duration) {
			time.Sleep(period)
			synctest.Wait()
			mu.Lock()
			defer mu.Unlock()
			times, checks = checks, nil
			return times
		}
		input := reconcile.Decision{Target: &target.Target{Kind: target.BuiltinKinds()[0], Content: target.Content{Fields: []target.Field{{Server: server, SkipsVerification: true}}}}}

		v.Track(id, input)
		expectTimes(t, "a standby's checks", after(time.Minute), nil)
		ctx, stop := context.WithCancel(t.Context())
		go m.Run(ctx)
		expectTimes(t, "a new leader's checks", after(time.Minute), seconds(60))
		v.Track(id, input)
		expectTimes(t, "checks of a target that has not changed", after(time.Minute), nil)

		mu.Lock()
		seen = probe.Observation{Lookup: probe.NoService}
		mu.Unlock()
		input.Target = input.Target.WithContent(target.Content{Fields: []target.Field{{Server: server, Empty: true}}})
		v.Track(id, input)
		expectTimes(t, "checks of a change that has a problem", after(70*time.Second), seconds(181, 211, 241))
		if got := v.Findings(id).Warnings; len(got) != 1 {
			t.Errorf("the warnings are %v", got)
		}

		stop()
		expectTimes(t, "checks after the leadership", after(2*time.Hour), nil)
		if got := v.Findings(id).Warnings; len(got) != 0 {
			t.Errorf("%v outlasts the leadership", got)
		}
	})
}

func seconds(values ...int) (durations []time.Duration) {
	for _, value := range values {
		durations = append(durations, time.Duration(value)*time.Second)
	}
	return durations
}

func expectTimes(t *testing.T, what string, got, want []time.Duration) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s at %v, want %v", what, got, want)
	}
}

func TestAServerThatHasCrashedIsReportedWithinAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, id := target.Server{Service: types.NamespacedName{Namespace: "shop", Name: "hook"}, Port: 443}, resolve.ObjectID{}
		crash := time.Now().Add(61 * time.Second) // Just after a list of endpoints.
		var checks atomic.Int32
		m := newMonitor(Config{VerifyInterval: 5 * time.Minute})
		v := m.Verifier
		v.readyAddresses = func(context.Context, sets.Set[types.NamespacedName]) (probe.Addresses, error) {
			if time.Now().After(crash) {
				return nil, nil
			}
			return probe.Addresses{server.Service: {"a"}}, nil
		}
		v.checkAll = func(_ context.Context, targets []verify.Target) []cause.Diagnosis {
			checks.Add(1)
			e := probe.Endpoint{Ready: time.Now().Before(crash), Chain: pki.SelfSigned("hook").Chain()}
			return []cause.Diagnosis{{TargetVerdict: verify.Assess(targets[0], probe.Observations{server: {Endpoints: []probe.Endpoint{e}}}, time.Now())}}
		}
		v.Track(id, reconcile.Decision{Target: &target.Target{Kind: target.BuiltinKinds()[0], Content: target.Content{Fields: []target.Field{{Server: server, SkipsVerification: true}}}}})
		go m.Run(t.Context())

		time.Sleep(time.Until(crash))
		if checks.Load() != 1 {
			t.Errorf("a quiet minute took %d checks", checks.Load())
		}
		time.Sleep(time.Minute)
		if got := v.Findings(id).Warnings; len(got) != 1 || !got[0].Is(finding.NoEndpoints) {
			t.Errorf("the warnings are %v", got)
		}
	})
}

func TestAStalledLoopIsUnhealthy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stalled atomic.Bool
		loops := newMonitor(Config{VerifyInterval: time.Hour})
		loops.Verifier.checkAll = func(ctx context.Context, _ []verify.Target) []cause.Diagnosis {
			if stalled.Load() {
				<-ctx.Done()
			}
			return nil
		}
		loops.Verifier.Track(resolve.ObjectID{}, reconcile.Decision{Target: targetNamed("a")})
		ctx, stop := context.WithCancel(t.Context())
		go loops.Run(ctx)
		expect := func(when string, after time.Duration, healthy bool, series int) {
			time.Sleep(after)
			collected := make(chan prometheus.Metric, 1)
			loops.Collect(collected)
			if err := loops.Healthy(time.Now()); (err == nil) != healthy || len(collected) != series {
				t.Errorf("%s: %v, and %d series", when, err, len(collected))
			}
		}
		expect("between two rounds", 50*time.Minute, true, 1)
		stalled.Store(true)
		expect("in a round that never ends", time.Hour, false, 1)
		stop()
		expect("as a standby", time.Hour, true, 0)
	})
}

func TestAFaultThatLastsIsCheckedOnlyInTheRounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, start := target.Server{Service: types.NamespacedName{Namespace: "shop", Name: "hook"}, Port: 443}, time.Now()
		checks := make(chan time.Duration, 1000)
		m := newMonitor(Config{VerifyInterval: 10 * time.Minute})
		v := m.Verifier
		v.readyAddresses = func(context.Context, sets.Set[types.NamespacedName]) (probe.Addresses, error) { return nil, nil }
		v.checkAll = func(_ context.Context, targets []verify.Target) []cause.Diagnosis {
			checks <- time.Since(start)
			return []cause.Diagnosis{{TargetVerdict: verify.Assess(targets[0], probe.Observations{server: {Lookup: probe.NoService}}, time.Now())}}
		}
		v.Track(resolve.ObjectID{}, reconcile.Decision{Target: &target.Target{Kind: target.BuiltinKinds()[0], Content: target.Content{Fields: []target.Field{{Server: server, SkipsVerification: true}}}}})
		go m.Run(t.Context())
		after := func(period time.Duration) (times []time.Duration) {
			time.Sleep(period)
			synctest.Wait()
			for len(checks) > 0 {
				times = append(times, <-checks)
			}
			return times
		}

		expectTimes(t, "the checks before the second round", after(9*time.Minute), seconds(0, 30, 60, 120, 240, 480))
		after(time.Hour)
		if later := after(time.Hour); len(later) < 5 || len(later) > 6 {
			t.Errorf("an hour of six rounds at most had checks at %v", later)
		}
	})
}
