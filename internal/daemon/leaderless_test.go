package daemon

import (
	"context"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	clocktesting "k8s.io/utils/clock/testing"
)

// guardedLock is a lock whose writes a webhook refuses.
type guardedLock struct {
	resourcelock.Interface
	record  *resourcelock.LeaderElectionRecord
	readErr *error
}

func (guardedLock) Identity() string { return "us" }
func (guardedLock) Describe() string { return "lease" }

func (l guardedLock) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	return new(*l.record), nil, *l.readErr
}

func (guardedLock) Update(context.Context, resourcelock.LeaderElectionRecord) error {
	return errors.New("failed calling webhook")
}

func TestLeaderlessOnlyWhileNobodyRenews(t *testing.T) {
	fake := clocktesting.NewFakeClock(time.Now())
	record := &resourcelock.LeaderElectionRecord{HolderIdentity: "other", LeaseDurationSeconds: 15}
	var readErr error
	l := &leaseLock{Interface: guardedLock{record: record, readErr: &readErr}, clock: fake, duration: 15 * time.Second, logger: logr.Discard()}
	attempt := func() {
		_, _, _ = l.Get(t.Context())
		_ = l.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "us"})
	}
	for _, step := range []struct {
		name string
		do   func()
		want bool
	}{
		{"before any read", func() {}, false},
		{"while the other's lease lasts", attempt, false},
		{"once it has run out", func() { fake.Step(15 * time.Second); attempt() }, true},
		{"when the last read is old", func() { fake.Step(15 * time.Second) }, false},
		{"after another", attempt, true},
		{"when reads fail", func() { readErr = errors.New("timeout"); attempt() }, false},
		{"when the other renews after all", func() { readErr, record.RenewTime = nil, metav1.NewTime(fake.Now()); attempt() }, false},
	} {
		step.do()
		if l.leaderless() != step.want {
			t.Errorf("%s: want %t", step.name, step.want)
		}
	}
}
