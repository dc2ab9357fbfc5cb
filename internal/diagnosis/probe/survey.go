package probe

import (
	"context"
	"net/http"
	"slices"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/target"
)

// Reach has the API server connect to each endpoint, and returns the outcomes.
func (p Prober) Reach(ctx context.Context, endpoints []Endpoint) []Outcome {
	current, outcomes := p.newRound(), make([]Outcome, len(endpoints))
	kube.InParallel(endpoints, func(i int, e Endpoint) { outcomes[i] = current.reachThroughProxy(ctx, e).Outcome })
	return outcomes
}

// TryPorts makes a handshake with each endpoint, and returns the endpoints that present a certificate. If api is the path of
// an aggregated API, it leaves out the endpoints that do not serve that path. It never requests a webhook's path, since that
// handler expects a review.
func (p Prober) TryPorts(ctx context.Context, endpoints []Endpoint, server target.Server, api string) []Endpoint {
	tried := make([]Endpoint, len(endpoints))
	kube.InParallel(endpoints, func(i int, e Endpoint) {
		e = p.handshake(ctx, e, server.Host())
		if e.Chain != nil && (api == "" || !slices.Contains([]int{0, http.StatusNotFound}, p.getDirectly(ctx, e, server, api).Status)) {
			tried[i] = e
		}
	})
	return slices.DeleteFunc(tried, func(e Endpoint) bool { return e.Chain == nil })
}

// ReachKubelet says whether the API server reaches the kubelet of an endpoint's Pod. It finds out by requesting zero lines
// of the Pod's log, unless a port-forward has already reached that kubelet.
func (p Prober) ReachKubelet(ctx context.Context, e Endpoint, container string) Outcome {
	if p.PortForward && !e.Own.Outcome.IsUnsent() {
		return Answered
	}
	request := p.Client.Get(pods, e.Pod.Namespace).Name(e.Pod.Name).SubResource("log").Param("container", container).Param("tailLines", "0")
	switch reply := p.sendToAPIServer(ctx, request, "", stepTimeout); {
	case reply.Outcome != Answered || reply.Status == http.StatusOK:
		return reply.Outcome
	case reply.Status >= http.StatusInternalServerError:
		return outcomeOf(reply.Message())
	}
	return NotMade
}

// Arrived reports whether a connection reached the host, whether or not the host accepted it.
func (o Outcome) Arrived() bool {
	return o == Answered || o == Refused || o == Dropped || o == NoTLS
}

// IsLost reports whether a connection was attempted, and nothing came back.
func (o Outcome) IsLost() bool {
	return o == Silent || o == NoTunnel
}
