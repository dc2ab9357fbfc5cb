package watch

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
)

const (
	// crowd is the number of failing watches that may each retry at their own pace.
	crowd = 20
	// probeGap is the mean time between two retries of a larger crowd, whatever its size.
	probeGap = 100 * time.Millisecond
)

// outage treats the watches that cannot reach the API server as one: it logs once for all
// of them, and keeps thousands of retries from landing on a server that is already struggling.
type outage struct {
	clock clock.Clock

	mu       sync.Mutex
	failing  sets.Set[*shared]
	recovery chan struct{} // closed when a failing watch gets an answer
}

func (o *outage) failed(ctx context.Context, watch *shared, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.failing) == 0 {
		klog.FromContext(ctx).Error(err, "Cannot watch sources; targets keep their bundles while this is retried")
		o.failing, o.recovery = sets.New[*shared](), make(chan struct{})
	}
	o.failing.Insert(watch)
}

func (o *outage) answered(ctx context.Context, watch *shared) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.failing.Has(watch) {
		return
	}
	close(o.recovery)
	o.recovery = make(chan struct{})
	if o.failing.Delete(watch).Len() == 0 {
		klog.FromContext(ctx).Info("Watching sources again")
	}
}

func (o *outage) forget(watch *shared) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failing.Delete(watch)
}

// pause waits for delay. A watch in a failing crowd waits longer, but only until any of them gets an answer.
func (o *outage) pause(ctx context.Context, watch *shared, delay time.Duration) {
	o.mu.Lock()
	size, failing, recovery := len(o.failing), o.failing.Has(watch), o.recovery
	o.mu.Unlock()

	o.sleep(ctx, delay, nil)
	if failing && size > crowd {
		o.sleep(ctx, rand.N(2*probeGap*time.Duration(size)), recovery)
	}
}

func (o *outage) sleep(ctx context.Context, delay time.Duration, interrupt <-chan struct{}) {
	select {
	case <-o.clock.After(delay):
	case <-interrupt:
	case <-ctx.Done():
	}
}
