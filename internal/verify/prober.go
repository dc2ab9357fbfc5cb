package verify

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/target"
)

const (
	// maxLookups and maxEndpoints bound what is under way at once. A server that never answers holds its place for seconds.
	maxLookups   = 16
	maxEndpoints = 128
)

// Prober looks at the endpoints of servers. It gathers, and judges nothing.
type Prober struct {
	Client *kube.Client
	// Dial, if set, replaces the direct connection.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// PortForward reaches Pods through the API server.
	PortForward bool
	// RemoteAPIServer is true if the API server's loopback is known not to be this machine's.
	RemoteAPIServer bool
	// ThroughAPIServer also has the API server reach each Pod, where we have the right.
	ThroughAPIServer bool
	// Call also sends each endpoint a review for each webhook.
	Call bool
}

// Observations holds what was seen of each server.
type Observations map[target.Server]Observation

// probe is one run of a Prober.
type probe struct {
	Prober
	rights    kube.Once[kube.Right, bool]
	resources kube.Once[schema.GroupVersionResource, kube.Served]
}

// callers is what the subjects ask of one server.
type callers struct {
	fields      []target.Field
	apiServices []string
	// unready is true if an endpoint that gets no calls matters too, because a retired CA must stay for it.
	unready bool
}

// Probe looks once at each distinct server of the subjects.
func (p Prober) Probe(ctx context.Context, subjects []Subject) Observations {
	servers := map[target.Server]callers{}
	for _, s := range subjects {
		for _, server := range s.Servers() {
			c := servers[server]
			c.fields, c.unready = append(c.fields, s.FieldsOf(server)...), c.unready || s.UntilUnused && len(s.retired()) > 0
			if s.Kind.Name() == target.KindAPIService {
				c.apiServices = append(c.apiServices, s.Name)
			}
			servers[server] = c
		}
	}

	var (
		run                = &probe{Prober: p}
		mu                 sync.Mutex
		seen               = Observations{}
		lookups, endpoints errgroup.Group
	)
	lookups.SetLimit(maxLookups)
	endpoints.SetLimit(maxEndpoints)
	for server, c := range servers {
		lookups.Go(func() error {
			observation := locate(ctx, p.Client, server)
			for i, e := range observation.Endpoints {
				if e.Ready || c.unready {
					endpoints.Go(func() error { observation.Endpoints[i] = run.examine(ctx, e, server, c.fields); return nil })
				}
			}
			observation.APICalls = map[string]Reply{}
			for _, name := range c.apiServices {
				endpoints.Go(func() error {
					version, group, _ := strings.Cut(name, ".")
					reply := p.sendToAPIServer(ctx, p.Client.GetPath("/apis", group, version), "", nil, kube.ReadTimeout)
					mu.Lock()
					defer mu.Unlock()
					observation.APICalls[name] = reply
					return nil
				})
			}
			mu.Lock()
			defer mu.Unlock()
			seen[server] = observation
			return nil
		})
	}
	_, _ = lookups.Wait(), endpoints.Wait() // Failures are part of the observations.
	return seen
}

// examine returns an endpoint with all that it answered.
func (r *probe) examine(ctx context.Context, e Endpoint, server target.Server, fields []target.Field) Endpoint {
	var proxied Reply
	var proxying sync.WaitGroup
	if r.ThroughAPIServer && e.Ready && e.Pod.Name != "" {
		proxying.Go(func() { proxied = r.sendThroughProxy(ctx, e, "/", nil, stepTimeout) })
	}
	seen := r.handshake(ctx, e, server.Host())
	proxying.Wait()
	seen.Proxied, seen.Proxied.Body = proxied, nil
	if seen.Chain != nil && proxied.Outcome == Silent {
		unverified := &tls.Config{InsecureSkipVerify: true} // The request carries nothing, and the chain has been seen.
		seen.IgnoresGet = r.sendDirectly(ctx, e, unverified, server, "/", nil, stepTimeout).Outcome == Silent
	}
	if r.Call && e.Ready {
		seen.Reviews = r.review(ctx, seen, fields)
	}
	return seen
}

// SameEndpoints reports whether each of the servers still has just the endpoints that were seen. It dials none of them.
func (p Prober) SameEndpoints(ctx context.Context, seen map[target.Server][]Endpoint) bool {
	for server, before := range seen {
		same := func(a, b Endpoint) bool { return a.Address == b.Address && a.Pod == b.Pod }
		if !slices.EqualFunc(before, locate(ctx, p.Client, server).Endpoints, same) {
			return false
		}
	}
	return true
}
