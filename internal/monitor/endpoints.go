package monitor

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/inject/resolve"
)

// endpointsPeriod is how often the ready endpoints of all Services are listed between rounds, which takes no handshake.
const endpointsPeriod = 15 * time.Second

// followEndpoints schedules an early check of a target whenever the ready endpoints of one of its Services change. It runs
// until ctx ends.
func (v *Verifier) followEndpoints(ctx context.Context) {
	var last probe.Addresses
	for more := v.interval > endpointsPeriod; more; more = kube.Sleep(ctx, v.clock, endpointsPeriod) {
		callers := v.callersByService()
		if ready, err := v.readyAddresses(ctx, sets.KeySet(callers)); err != nil {
			klog.FromContext(ctx).V(2).Info("Cannot list endpoints between rounds", "err", err)
		} else {
			for service, ids := range callers {
				if last == nil || slices.Equal(last[service], ready[service]) {
					continue
				}
				for _, id := range ids {
					v.update(id, v.schedule)
				}
			}
			last = ready
		}

	}
}

func (v *Verifier) callersByService() map[types.NamespacedName][]resolve.ObjectID {
	v.mu.Lock()
	defer v.mu.Unlock()
	callers := map[types.NamespacedName][]resolve.ObjectID{}
	for id, entry := range v.entries {
		for _, server := range entry.input.Servers() {
			if server.IsService() {
				callers[server.Service] = append(callers[server.Service], id)
			}
		}
	}
	return callers
}
