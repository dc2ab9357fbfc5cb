package daemon

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/lease"
)

// maxLeaseTimeout bounds a request for the lease, whatever the renew deadline.
const maxLeaseTimeout = 5 * time.Second

// podUIDVariable is set by the chart, from the downward API.
const podUIDVariable = "POD_UID"

// leaseLock is a lock that remembers what the elector only logs: who holds it, and why it cannot be had.
type leaseLock struct {
	resourcelock.Interface
	logger klog.Logger
	clock  clock.PassiveClock
	// renewDeadline is how long a renewal entitles this replica to write.
	renewDeadline time.Duration

	mu            sync.Mutex
	record        resourcelock.LeaderElectionRecord
	renewed       bool // the holder has been seen to renew, whatever its clock says
	reads, writes attempts
	usurped       func()
	// heldUntil counts from when the latest successful renewal was sent.
	heldUntil time.Time
	// read is when the latest successful read was sent, and changed when the record was last seen to differ.
	read, changed time.Time
	// duration is that of our own lease.
	duration time.Duration
}

// attempts is how one sort of request has been faring.
type attempts struct {
	err    error
	denial kube.Denial
}

// newLeaseClient returns a client of its own, so that neither throttled work nor one hung request can cost the lease.
func newLeaseClient(config *rest.Config, election Election) (coordinationv1.LeaseInterface, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Timeout = -1, maxLeaseTimeout
	if election.Enabled {
		config.Timeout = min(election.RenewDeadline/2, maxLeaseTimeout)
	}
	client, err := coordinationv1.NewForConfig(config)
	if err != nil {
		return nil, errors.Wrap(err, "making a client for the lease")
	}
	return client.Leases(election.Namespace), nil
}

func newLeaseLock(
	leases coordinationv1.LeaseInterface, election Election, settings lease.Settings, revoked *lease.Revocations,
) (*leaseLock, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, errors.Wrap(err, "naming this replica")
	}
	// The kubelet starts a container only once its predecessor has ended, so a lease that is held by this Pod is free to take.
	identity := host + "_" + cmp.Or(os.Getenv(podUIDVariable), string(uuid.NewUUID()))
	return &leaseLock{
		clock:         clock.RealClock{},
		renewDeadline: election.RenewDeadline,
		duration:      election.LeaseDuration,
		Interface: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: election.Namespace, Name: election.Name},
			Client:     lease.NewClient(leases, identity, settings, revoked),
			LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
		},
	}, nil
}

// Get returns errors as they are, because the elector tests them.
func (l *leaseLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	sent := l.clock.Now()
	record, raw, err := l.Interface.Get(ctx)
	failure := client.IgnoreNotFound(err)
	l.note(ctx, &l.reads, failure)
	if failure != nil {
		return record, raw, err
	}
	l.observe(ptr.Deref(record, resourcelock.LeaderElectionRecord{}))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.read = sent
	return record, raw, err
}

func (l *leaseLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

func (l *leaseLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *leaseLock) write(
	ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error,
) error {
	sent := l.clock.Now()
	err := send(ctx, record)
	if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) { // Losing a race is no failure.
		l.note(ctx, &l.writes, err)
	}
	if err == nil {
		l.observe(record)
		l.extend(sent)
	}
	return err
}

// extend takes note of a renewal. One that comes too late ends the term instead: the process may have been
// paused, so that what its watches deliver next is old. The next campaign wins at once, and starts afresh.
func (l *leaseLock) extend(sent time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.usurped != nil && l.lapsed() {
		l.usurped()
		return
	}
	l.heldUntil = sent.Add(l.renewDeadline)
}

// held reports whether this replica may write.
func (l *leaseLock) held() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.lapsed()
}

// lapsed asks the wall clock too, because the monotonic one stands still while a machine is suspended.
func (l *leaseLock) lapsed() bool {
	now := l.clock.Now()
	return !now.Before(l.heldUntil) || !now.Round(0).Before(l.heldUntil)
}

// note logs a failure when it begins or changes.
func (l *leaseLock) note(ctx context.Context, a *attempts, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if errors.Is(ctx.Err(), context.Canceled) || a.denial.InGracePeriod(err, l.clock.Now()) {
		return
	}
	if err != nil && (a.err == nil || apierrors.ReasonForError(err) != apierrors.ReasonForError(a.err)) {
		l.logger.Error(l.explain(err), "Cannot use the lease; retrying")
	}
	a.err = err
}

func (l *leaseLock) explain(err error) error {
	if apierrors.IsForbidden(err) {
		return errors.Wrapf(err,
			"the lease %s is forbidden; grant create on leases and get and update on this one, "+
				"or correct --leader-election-namespace and --leader-election-id", l.Describe())
	}
	return errors.Wrapf(err, "the lease %s cannot be used", l.Describe())
}

func (l *leaseLock) observe(record resourcelock.LeaderElectionRecord) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.record
	if l.record = record; record.HolderIdentity != before.HolderIdentity || !record.RenewTime.Equal(&before.RenewTime) {
		l.changed = l.clock.Now()
	}
	l.renewed = record.HolderIdentity == before.HolderIdentity && !record.RenewTime.Equal(&before.RenewTime)
	if record.HolderIdentity == "" || record.HolderIdentity == l.Identity() {
		return
	}

	if l.renewed {
		l.writes = attempts{} // A standby does not write, so it would never learn that it may.
	}
	if record.HolderIdentity != before.HolderIdentity {
		l.logger.Info("Standing by", "holder", record.HolderIdentity)
	}
	if l.usurped != nil {
		l.usurped()
	}
}

// onUsurped sets what to call when the lease is seen to have another holder, or to have lapsed.
func (l *leaseLock) onUsurped(usurped func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.usurped = usurped
}

// forbidden returns why this replica can never lead, or nil.
func (l *leaseLock) forbidden() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, err := range []error{l.reads.err, l.writes.err} {
		if apierrors.IsForbidden(err) {
			return l.explain(err)
		}
	}
	return nil
}

// standing reports whether another replica that seems alive holds the lease. If nobody does, the error says why not.
func (l *leaseLock) standing(now time.Time) (standby bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	expiry := l.record.RenewTime.Add(time.Duration(l.record.LeaseDurationSeconds) * time.Second)
	switch holder := l.record.HolderIdentity; {
	case holder == l.Identity():
		return false, nil
	case holder != "" && (l.renewed || now.Before(expiry)):
		return true, nil
	case l.reads.err != nil:
		return false, l.explain(l.reads.err)
	case l.writes.err != nil:
		return false, l.explain(l.writes.err)
	}
	return false, errors.Errorf("no replica holds the lease %s yet", l.Describe())
}

// release hands the lease over at once, if a fresh read shows that it is still ours.
func (l *leaseLock) release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, maxLeaseTimeout)
	defer cancel()
	for {
		record, _, err := l.Interface.Get(ctx)
		if apierrors.IsNotFound(err) || err == nil && record.HolderIdentity != l.Identity() {
			return nil
		} else if err != nil {
			return errors.WithStack(err)
		}
		record.HolderIdentity, record.LeaseDurationSeconds, record.RenewTime = "", 1, metav1.Now()
		// A renewal that was cancelled in flight can still land in between.
		if err := l.Interface.Update(ctx, *record); !apierrors.IsConflict(err) {
			return errors.WithStack(err)
		}
	}
}
