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
	// recordPeriod is how often a replica that takes part in no election reads its lease.
	recordPeriod = 10 * time.Second
	// forbiddenPeriod takes its place while the lease is forbidden, since each denial is in the cluster's audit log.
	forbiddenPeriod = 10 * time.Minute
)

// leadUnelected calls lead once the revocations on the lease have been read, and keeps them up to date until ctx ends.
// A replica that may not read the lease leads too: it has never had the right to record a revocation there.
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
