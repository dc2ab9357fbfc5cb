package verify

import (
	"context"
	"net"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/target"
)

const (
	// maxLookups and maxHandshakes bound what is under way at once. A server that never answers holds its place for seconds.
	maxLookups    = 16
	maxHandshakes = 128
)

// Prober makes a TLS handshake with the endpoints of servers.
type Prober struct {
	Client *kube.Client
	// Dial, if set, replaces the direct connection.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// PortForward reaches Pods through the API server.
	PortForward bool
}

// Observations holds what was seen of each server.
type Observations map[target.Server]Observation

// Probe looks once at each distinct server of the subjects.
func (p Prober) Probe(ctx context.Context, subjects []Subject) Observations {
	// An endpoint that is not ready gets no calls. It matters only to whether a retired CA may leave.
	includeUnready := map[target.Server]bool{}
	for _, subject := range subjects {
		for _, server := range subject.servers() {
			includeUnready[server] = includeUnready[server] || subject.UntilUnused
		}
	}

	var (
		mu                  sync.Mutex
		seen                = Observations{}
		lookups, handshakes errgroup.Group
	)
	lookups.SetLimit(maxLookups)
	handshakes.SetLimit(maxHandshakes)
	for server, unready := range includeUnready {
		lookups.Go(func() error {
			observation := locate(ctx, p.Client, server)
			for i := range observation.Endpoints {
				if e := &observation.Endpoints[i]; e.Ready || unready {
					handshakes.Go(func() error {
						e.Chain, e.Finding = p.handshake(ctx, *e, server.Host())
						return nil
					})
				}
			}
			mu.Lock()
			defer mu.Unlock()
			seen[server] = observation
			return nil
		})
	}
	_, _ = lookups.Wait(), handshakes.Wait() // Failures are part of the observations.
	return seen
}
