package probe

import (
	"context"

	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/cainjector/cainjector/internal/finding"
)

// The rights that gathering needs.
var (
	LookupRights = []finding.Right{
		{Verb: "get", Resource: "services"},
		{Verb: "list", Group: discoveryv1.GroupName, Resource: "endpointslices"},
	}
	PortForwardRight = finding.Right{Verb: "create", Resource: "pods", Subresource: "portforward"}
	MetricsRight     = finding.Right{Verb: "get", Path: "/metrics"}
	EventsRight      = finding.Right{Verb: "list", Resource: "events"}
)

// ProxyRight returns the right to have the API server pass a request on to a Pod.
func ProxyRight(verb string) finding.Right {
	return finding.Right{Verb: verb, Resource: "pods", Subresource: "proxy"}
}

// namespacedRight is a right in one namespace, or in all.
type namespacedRight struct {
	finding.Right
	namespace string
}

// allowed asks about all namespaces first, which answers for most users at once.
func (r *round) allowed(ctx context.Context, right finding.Right, namespace string) (allowed bool, err error) {
	for _, scope := range []string{"", namespace} {
		allowed, err = r.rights.Do(namespacedRight{right, scope}, func() (bool, error) { return r.Client.Allowed(ctx, right, scope) })
		if allowed || err != nil {
			break
		}
	}
	return allowed, err
}
