package monitor

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/diagnose"
	"github.com/cainjector/cainjector/internal/probe"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/verify"
)

func TestVerifierSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, id := time.Now(), resolve.ObjectID{}
		var mu sync.Mutex
		var checks []time.Duration
		seen := probe.Observation{Endpoints: []probe.Endpoint{{Ready: true, Own: probe.Reply{Outcome: probe.RemoteLoopback}}}}
		server := target.Server{URLHost: "hook", Port: 443}
		v := NewVerifier(Checker{}, time.Hour, clock.RealClock{}, func(resolve.ObjectID) {})
		v.checkAll = func(_ context.Context, targets []verify.Target) []diagnose.Report {
			mu.Lock()
			defer mu.Unlock()
			checks = append(checks, time.Since(start))
			return []diagnose.Report{{Report: verify.Assess(targets[0], probe.Observations{server: seen}, time.Now())}}
		}
		// after lets time pass, and returns when the checks of that period were.
		after := func(period time.Duration) (times []time.Duration) {
			time.Sleep(period)
			synctest.Wait()
			mu.Lock()
			defer mu.Unlock()
			times, checks = checks, nil
			return times
		}
		input := verify.NewTarget(&target.Target{Kind: target.BuiltinKinds()[0], Content: target.Content{Fields: []target.Field{{Server: server, SkipsVerification: true}}}})

		v.Track(id, input)
		expectTimes(t, "a standby's checks", after(time.Minute), nil)
		ctx, stop := context.WithCancel(t.Context())
		go v.Run(ctx)
		expectTimes(t, "a new leader's checks", after(time.Minute), seconds(60))
		v.Track(id, input)
		expectTimes(t, "checks of a target that has not changed", after(time.Minute), nil)

		mu.Lock()
		seen = probe.Observation{Lookup: probe.NoService}
		mu.Unlock()
		input.Fields = []target.Field{{Server: server, Empty: true}}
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
