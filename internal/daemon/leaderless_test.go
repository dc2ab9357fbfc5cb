package daemon

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/cainjector/cainjector/pkg/bundle"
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
	l := &lease{Interface: guardedLock{record: record, readErr: &readErr}, clock: fake, duration: 15 * time.Second, logger: logr.Discard()}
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
		if step.do(); l.leaderless() != step.want {
			t.Errorf("%s: want %t", step.name, step.want)
		}
	}
}

func TestTheRecordOfRevocations(t *testing.T) {
	a, b := strings.Repeat("a", 64), strings.Repeat("b", 64)
	type annotations = map[string]string
	for name, c := range map[string]struct {
		flag       string
		seen, then annotations
		want       string
	}{
		"the flag is recorded":              {flag: a, want: a},
		"the record outlives the flag":      {flag: b, then: annotations{revokedAnnotation: a}, want: a + "," + b},
		"an earlier release's announcement": {then: annotations{announcementAnnotation: `{"holder":"x","settings":{"distrust":["` + strings.ToUpper(a) + `"]}}`}, want: a},
		"a lease that has lost it":          {seen: annotations{revokedAnnotation: a}, want: a},
		"a damaged item costs no other":     {then: annotations{revokedAnnotation: "oops, " + a}, want: a},
		"one is lifted":                     {seen: annotations{revokedAnnotation: a + "," + b}, then: annotations{revokedAnnotation: a + "," + b, liftedAnnotation: a}, want: b},
		"but not while the flag names it":   {flag: a, then: annotations{liftedAnnotation: a}, want: a},
	} {
		distrusted := sets.List(parseFingerprints(c.flag))
		r := newRevocations(logr.Discard(), distrusted, func(all []bundle.Fingerprint) { distrusted = all })
		r.read(metav1.ObjectMeta{Annotations: c.seen})
		lease := metav1.ObjectMeta{Annotations: c.then}
		r.write(&lease)
		if next, _ := revokedOn(lease); lease.Annotations[revokedAnnotation] != c.want || !sets.New(distrusted...).Equal(parseFingerprints(c.want)) || !next.Equal(parseFingerprints(c.want)) {
			t.Errorf("%s: %v is distrusted, and the lease has %v", name, distrusted, lease.Annotations)
		}
	}
}
