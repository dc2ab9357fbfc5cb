package lease

import (
	"context"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/cluster/kube"
)

// Rival reads the Lease of cert-manager's injector. It is safe for concurrent use.
type Rival struct {
	Client *kube.Client
	// MaxAge is how long the result of a read is reused.
	MaxAge time.Duration

	mu            sync.Mutex
	read, stopped time.Time
}

// Stopped returns when cert-manager's injector last renewed its Lease, if that Lease has since expired or been released. It
// is zero while the Lease is held, and if no such Lease can be read.
func (r *Rival) Stopped(ctx context.Context) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.read) >= r.MaxAge {
		r.stopped, r.read = r.readStopped(ctx), time.Now()
	}
	return r.stopped
}

func (r *Rival) readStopped(ctx context.Context) (stopped time.Time) {
	var found coordinationv1.LeaseList
	if err := kube.Read(ctx, certManagerLeases(r.Client), &found); err != nil {
		klog.FromContext(ctx).V(2).Info("Cannot read the Lease of cert-manager's injector", "err", err)
	}
	for _, lease := range found.Items {
		leader, held := leaderOf(lease, announcement{}, r.Client.Now())
		if held {
			return time.Time{}
		}
		if leader.Renewed.After(stopped) {
			stopped = leader.Renewed
		}
	}
	return stopped
}
