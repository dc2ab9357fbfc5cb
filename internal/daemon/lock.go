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

// maxLeaseTimeout is the longest timeout of a request for the Lease, whatever the renew deadline.
const maxLeaseTimeout = 5 * time.Second

// podUIDVariable is set by the chart, from the downward API.
const podUIDVariable = "POD_UID"

// leaseLock wraps client-go's lock, and remembers what the elector only logs: who holds the Lease, and why it cannot be
// acquired.
type leaseLock struct {
	resourcelock.Interface
	logger klog.Logger
	clock  clock.PassiveClock
	// renewDeadline is how long a renewal entitles this replica to write.
	renewDeadline time.Duration

	mu            sync.Mutex
	record        resourcelock.LeaderElectionRecord
	renewed       bool // the holder has been seen to renew, whatever its clock says
	reads, writes requestHealth
	leaseLost     func()
	// heldUntil is when this replica must stop writing: renewDeadline after the latest successful renewal was sent.
	heldUntil time.Time
	// read is when the latest successful read was sent. changed is when the Lease's holder or renewal time was last seen to
	// change.
	read, changed time.Time
	// duration is the lease duration that this replica is configured with.
	duration time.Duration
}

// requestHealth tracks the latest result of the reads, or of the writes, of the Lease.
type requestHealth struct {
	err    error
	denial kube.Denial
}

// newLeaseClient returns a separate client for the Lease, so that neither throttling nor a hung request of other work can
// lose the Lease.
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
	// The kubelet restarts a container only after the previous container has ended. So a Lease that this Pod's identity
	// holds can be taken at once.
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

// Get reads the Lease. It does not wrap errors, because client-go's elector tests them.
func (l *leaseLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	sent := l.clock.Now()
	record, raw, err := l.Interface.Get(ctx)
	failure := client.IgnoreNotFound(err)
	l.recordResult(ctx, &l.reads, failure)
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
		l.recordResult(ctx, &l.writes, err)
	}
	if err == nil {
		l.observe(record)
		l.extend(sent)
	}
	return err
}

// extend records a successful renewal. A renewal that comes after heldUntil ends the term instead: the process may have been
// paused, so its watches may be about to deliver old events. The next campaign wins at once, and lists the sources again.
func (l *leaseLock) extend(sent time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.leaseLost != nil && l.lapsed() {
		l.leaseLost()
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

// lapsed reports whether heldUntil has passed. It checks the wall clock too, because the monotonic clock stands still while
// a machine is suspended.
func (l *leaseLock) lapsed() bool {
	now := l.clock.Now()
	return !now.Before(l.heldUntil) || !now.Round(0).Before(l.heldUntil)
}

// recordResult records the result of a request, and logs a failure when it begins or changes.
func (l *leaseLock) recordResult(ctx context.Context, a *requestHealth, err error) {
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
			"the lease %s is forbidden; grant create on leases and get and update on this lease, "+
				"or correct --leader-election-namespace and --leader-election-id", l.Describe())
	}
	return errors.Wrapf(err, "the lease %s cannot be used", l.Describe())
}

func (l *leaseLock) observe(record resourcelock.LeaderElectionRecord) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.record
	l.record = record
	if record.HolderIdentity != before.HolderIdentity || !record.RenewTime.Equal(&before.RenewTime) {
		l.changed = l.clock.Now()
	}
	l.renewed = record.HolderIdentity == before.HolderIdentity && !record.RenewTime.Equal(&before.RenewTime)
	if record.HolderIdentity == "" || record.HolderIdentity == l.Identity() {
		return
	}

	if l.renewed {
		l.writes = requestHealth{} // A standby does not write, so an old failure would never be cleared.
	}
	if record.HolderIdentity != before.HolderIdentity {
		l.logger.Info("Standing by", "holder", record.HolderIdentity)
	}
	if l.leaseLost != nil {
		l.leaseLost()
	}
}

// onLeaseLost sets the function to call when the Lease is seen to have another holder, or to have lapsed.
func (l *leaseLock) onLeaseLost(usurped func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.leaseLost = usurped
}

// forbidden returns an error if RBAC keeps this replica from ever leading.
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

// isStandby reports whether another live replica holds the Lease. If no replica holds the Lease, the error says why.
func (l *leaseLock) isStandby(now time.Time) (standby bool, err error) {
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

// release hands the Lease over at once, if a fresh read shows that this replica still holds it.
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
		// A renewal that was cancelled in flight can still arrive between the read and this update.
		if err := l.Interface.Update(ctx, *record); !apierrors.IsConflict(err) {
			return errors.WithStack(err)
		}
	}
}
