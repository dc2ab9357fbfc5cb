// Package probe gathers facts about the servers that targets call: their endpoints, the chains that the endpoints present,
// whether the API server can reach them, and the API server's counters. It also parses the API server's errors.
//
// It is the first step of a diagnosis. It judges nothing: package verify does.
package probe

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/target"
)

// maxEndpoints is the most endpoints that are examined at once. An endpoint that never answers occupies its slot for
// seconds.
const maxEndpoints = 128

// Prober connects to the endpoints of servers.
type Prober struct {
	Client *kube.Client
	// Dial, if set, replaces the direct connection.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// PortForward reaches Pods through the API server.
	PortForward bool

	// ThroughAPIServer also has the API server connect to each Pod, where we have the right to get pods/proxy.
	ThroughAPIServer bool
	// Resources, if set, returns the API server's discovery.
	Resources func() (kube.Resources, error)
	// Progress, if set, counts the endpoints.
	Progress *Progress
}

// Progress counts the endpoints that have been found, and how many of them have been examined.
type Progress struct {
	Found, Examined atomic.Int64
}

// Observations holds what was seen of each server.
type Observations map[target.Server]Observation

// round is one call of Probe.
type round struct {
	Prober
	rights     kube.Rights
	admissions kube.Once[string, Reply]
}

func (p Prober) newRound() *round {
	return &round{Prober: p, rights: kube.Rights{Client: p.Client}}
}

// ServerOptions says what to find out about one server.
type ServerOptions struct {
	// APIServices are the names of the APIServices that the server serves.
	APIServices []string
	// Unready also examines the endpoints that are not ready, and so get no calls.
	Unready bool
}

// Probe examines each server once.
func (p Prober) Probe(ctx context.Context, servers map[target.Server]ServerOptions) Observations {
	current, progress, seen := p.newRound(), cmp.Or(p.Progress, &Progress{}), Observations{}
	var mu sync.Mutex
	var endpoints errgroup.Group
	endpoints.SetLimit(maxEndpoints)
	kube.InParallel(slices.Collect(maps.Keys(servers)), func(_ int, server target.Server) {
		c := servers[server]
		observation := locate(ctx, p.Client, server)
		for i, e := range observation.Endpoints {
			if e.Ready || c.Unready {
				progress.Found.Add(1)
				endpoints.Go(func() error {
					observation.Endpoints[i] = current.examine(ctx, e, server)
					progress.Examined.Add(1)
					return nil
				})
			}
		}
		observation.APICalls, observation.StaleDiscovery = map[string]Reply{}, map[string]bool{}
		for _, name := range c.APIServices {
			endpoints.Go(func() error {
				version, group, _ := strings.Cut(name, ".")
				reply := p.sendToAPIServer(ctx, p.Client.GetPath("/apis", group, version), "", kube.ReadTimeout)
				stale := p.isStale(schema.GroupVersion{Group: group, Version: version})
				mu.Lock()
				defer mu.Unlock()
				observation.APICalls[name], observation.StaleDiscovery[name] = reply, stale
				return nil
			})
		}
		mu.Lock()
		defer mu.Unlock()
		seen[server] = observation
	})
	_ = endpoints.Wait() // Failures are part of the observations.
	return seen
}

func (p Prober) isStale(api schema.GroupVersion) bool {
	if p.Resources == nil {
		return false
	}
	resources, _ := p.Resources() // If discovery fails, no API is known to be stale.
	return errors.As(resources.Failed[api], new(discovery.StaleGroupVersionError))
}

// examine connects to an endpoint, both directly and through the API server, and returns the endpoint with the results.
func (r *round) examine(ctx context.Context, e Endpoint, server target.Server) Endpoint {
	var proxied Reply
	var proxying sync.WaitGroup
	if r.ThroughAPIServer && e.Ready && e.Pod.Name != "" {
		proxying.Go(func() { proxied = r.reachThroughProxy(ctx, e) })
	}
	seen := e
	if !r.PortForward || e.Pod.Name == "" || r.rights.MayTry(ctx, PortForwardRight, e.Pod.Namespace) {
		seen = r.handshake(ctx, e, server.Host())
	} else {
		seen.Own = Reply{Outcome: Forbidden, Detail: "the right to create pods/portforward is missing"}
	}
	proxying.Wait()
	seen.Proxied, seen.Proxied.Body = proxied, nil
	for _, reply := range []Reply{seen.Own, proxied} {
		if reply.Outcome == Intercepted {
			r.Client.NoteRefusal(reply.Detail)
		}
	}
	if seen.Chain != nil && proxied.Outcome == Silent {
		seen.IgnoresGet = r.getDirectly(ctx, e, server, "/").Outcome == Silent
	}
	if seen.Chain != nil && proxied.Outcome == Dropped && !seen.AsksForCertificate {
		nameless := r.handshake(ctx, e, "").Own.Outcome
		seen.NeedsSNI = nameless == NoTLS || nameless == Dropped
	}

	return seen
}

// SameEndpoints reports whether each server still has exactly the endpoints that were seen. It dials no endpoint.
func (p Prober) SameEndpoints(ctx context.Context, seen map[target.Server][]Endpoint) bool {
	for server, before := range seen {
		same := func(a, b Endpoint) bool { return a.Address == b.Address && a.Pod == b.Pod }
		if !slices.EqualFunc(before, locate(ctx, p.Client, server).Endpoints, same) {
			return false
		}
	}
	return true
}

// ResolveBlankBundles returns the fields with Empty set as this API server would treat them. Before Kubernetes 1.34, a
// conversion bundle of white space is invalid, and not empty.
func ResolveBlankBundles(ctx context.Context, client *kube.Client, fields []target.Field) []target.Field {
	if !slices.ContainsFunc(fields, func(f target.Field) bool { return f.Blank && f.Empty }) || client.IsAtLeast(ctx, 34) {
		return fields
	}
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Empty = fields[i].Empty && !fields[i].Blank
	}
	return fields
}
