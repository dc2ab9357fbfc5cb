package daemon

import (
	"context"
	"path"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/lease"
)

const (
	// recordPeriod is how often a replica without leader election reads its Lease.
	recordPeriod = 10 * time.Second
	// forbiddenPeriod replaces recordPeriod while the Lease is forbidden, since each denial fills the cluster's audit log.
	forbiddenPeriod = 10 * time.Minute
)

// leadUnelected runs a replica without leader election. It calls lead once the revocations on the Lease have been read, and
// keeps them up to date until ctx ends. A replica that may not read the Lease leads too, since it cannot have recorded a
// revocation there.
func (e Election) leadUnelected(ctx context.Context, leases *lease.Client, lead func(context.Context)) {
	var leading sync.WaitGroup
	defer leading.Wait()
	begin := sync.OnceFunc(func() { leading.Go(func() { lead(ctx) }) })

	logger := klog.FromContext(ctx).WithValues("lease", path.Join(e.Namespace, e.Name))
	var denial kube.Denial
	var last error
	for backoff := kube.Backoff(); ctx.Err() == nil; {
		current, err := leases.Get(ctx, e.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			current, err = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: e.Name}}, nil
		}
		pause, message := recordPeriod, "Cannot record the revocations on the lease; retrying"
		switch {
		case denial.InGracePeriod(err, time.Now()):
			pause, err = backoff.Step(), last
		case apierrors.IsForbidden(err):
			begin()
			pause, message = forbiddenPeriod, "The lease is forbidden, so only --distrust says what is revoked; grant get, create and update on it"
		case err != nil:
			pause, message = backoff.Step(), "Cannot read the revocations on the lease; retrying"
		default:
			begin()
			err = leases.Record(ctx, current)
		}
		if err != nil && ctx.Err() == nil && (last == nil || apierrors.ReasonForError(err) != apierrors.ReasonForError(last)) {
			logger.Error(err, message)
		}
		last = err
		kube.Sleep(ctx, clock.RealClock{}, pause)
	}
}
