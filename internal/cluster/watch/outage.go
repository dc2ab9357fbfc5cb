package watch

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
)

// outageLog logs a single line when the first watch fails, and a single line when the last failing watch recovers.
type outageLog struct {
	mu      sync.Mutex
	failing sets.Set[*sourceWatch]
}

func (o *outageLog) failed(ctx context.Context, watch *sourceWatch, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.failing) == 0 {
		klog.FromContext(ctx).Error(err, "Cannot watch sources; targets keep their bundles while this is retried", "source", watch.ref.String())
		o.failing = sets.New[*sourceWatch]()
	}
	o.failing.Insert(watch)
}

func (o *outageLog) answered(ctx context.Context, watch *sourceWatch) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failing.Has(watch) && o.failing.Delete(watch).Len() == 0 {
		klog.FromContext(ctx).Info("Watching sources again")
	}
}

func (o *outageLog) forget(watch *sourceWatch) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failing.Delete(watch)
}
