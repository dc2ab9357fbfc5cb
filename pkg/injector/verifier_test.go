package injector

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/pkg/sources"
)

func TestVerifierSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, id := time.Now(), resolve.ObjectID{}
		var mu sync.Mutex
		var checks []time.Duration
		var problem *sources.Refusal
		server := target.Server{URLHost: "hook", Port: 443}
		v := newVerifier(verify.Prober{}, time.Hour, clock.RealClock{}, func(resolve.ObjectID) {})
		v.probe = func(context.Context, []verify.Subject) verify.Observations {
			mu.Lock()
			defer mu.Unlock()
			checks = append(checks, time.Since(start))
			return verify.Observations{server: {Problem: problem}}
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
		subject := verify.Subject{Kind: target.BuiltinKinds()[0], Fields: []target.Field{{Server: server}}}

		v.track(id, subject)
		expectTimes(t, "a standby's checks", after(time.Minute), nil)
		ctx, stop := context.WithCancel(t.Context())
		go v.run(ctx)
		expectTimes(t, "a new leader's checks", after(time.Minute), seconds(60))
		v.track(id, subject)
		expectTimes(t, "checks of a target that has not changed", after(time.Minute), nil)

		mu.Lock()
		problem = sources.Refuse(ReasonServiceNotFound, "gone")
		mu.Unlock()
		subject.Fields = []target.Field{{Server: server, Empty: true}}
		v.track(id, subject)
		expectTimes(t, "checks of a change that has a problem", after(70*time.Second), seconds(181, 211, 241))
		if got := v.findings(id).Warnings; len(got) != 1 {
			t.Errorf("the warnings are %v", got)
		}

		stop()
		expectTimes(t, "checks after the leadership", after(2*time.Hour), nil)
		if got := v.findings(id).Warnings; len(got) != 0 {
			t.Errorf("%v outlasts the leadership", got)
		}
	})
}
