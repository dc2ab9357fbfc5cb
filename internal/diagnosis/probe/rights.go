package probe

import (
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/cainjector/cainjector/internal/finding"
)

// The rights that the probes need.
var (
	LookupRights = []finding.Right{
		{Verb: "get", Resource: "services"},
		{Verb: "list", Group: discoveryv1.GroupName, Resource: "endpointslices"},
	}
	PortForwardRight = finding.Right{Verb: "create", Resource: "pods", Subresource: "portforward"}
	ProxyRight       = finding.Right{Verb: "get", Resource: "pods", Subresource: "proxy"}
	MetricsRight     = finding.Right{Verb: "get", Path: "/metrics"}
	EventsRight      = finding.Right{Verb: "list", Resource: "events"}
)
