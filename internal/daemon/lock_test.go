package daemon

import (
	"context"
	"testing"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
	clocktesting "k8s.io/utils/clock/testing"
)

// slowLock is a lock whose updates succeed, after a second on a fake clock.
type slowLock struct {
	resourcelock.Interface
	clock *clocktesting.FakeClock
}

func (slowLock) Identity() string { return "us" }

func (l slowLock) Update(context.Context, resourcelock.LeaderElectionRecord) error {
	l.clock.Step(time.Second)
	return nil
}

func TestTheLeaseHoldsOnlyByTheClock(t *testing.T) {
	fake := clocktesting.NewFakeClock(time.Now())
	l := &leaseLock{Interface: slowLock{clock: fake}, clock: fake, renewDeadline: 10 * time.Second}
	renew := func() {
		if err := l.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "us"}); err != nil {
			t.Fatal(err)
		}
	}
	deposed := false
	expect := func(when string, held, wantDeposed bool) {
		t.Helper()
		if l.held() != held || deposed != wantDeposed {
			t.Errorf("%s: held is %t and deposed is %t", when, l.held(), deposed)
		}
	}

	expect("before the election", false, false)
	renew()
	l.onLeaseLost(func() { deposed = true })
	fake.Step(8 * time.Second)
	expect("9 s after the renewal was sent", true, false)
	fake.Step(time.Second)
	expect("10 s after it was sent", false, false)
	renew()
	expect("after a renewal that came too late", false, true)
	l.onLeaseLost(nil)
	renew()
	expect("after the next campaign", true, true)
}
