package verify

import (
	"cmp"
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// serviceFinding says why calls to a server reach no endpoint, or why that is not known. It is nil if one is ready.
func serviceFinding(server target.Server, seen probe.Observation) *finding.Finding {
	name := cmp.Or(seen.NamedService, server.Service)
	unread := finding.New(finding.ServerNotChecked, "The endpoints of Service %s cannot be read", name).WithDetail(seen.Detail)
	switch {
	case seen.Lookup == probe.LookupForbidden:
		return unread.Lacking("get services", "list endpointslices.discovery.k8s.io").
			WithFix("Get the rights to get Services and list EndpointSlices")
	case seen.Lookup == probe.LookupFailed:
		return unread
	case seen.NamedService.Name != "" && seen.Lookup == probe.NoService:
		return finding.New(finding.ServerNotChecked, "The URL names Service %s, which does not exist in this cluster", name).
			WithConsequence("Calls fail, unless the control plane has a Service of its own by that name").
			WithFix("Correct or delete the target. If it is the control plane's own, leave it out with --exclude")
	case seen.NamedService.Name != "": // The API server resolves a URL with its own host's DNS.
		return finding.New(finding.ServerNotChecked, "The URL names Service %s, and most API servers cannot resolve such a name", name).
			WithEvidence("Whether this one can cannot be seen from here").WithFix("Use clientConfig.service in place of the url")
	case seen.Lookup == probe.NoService:
		return finding.New(finding.ServiceNotFound, "Service %s does not exist", name).
			WithFix("Create it, correct the target, or delete the target if its application is gone")
	case seen.Lookup == probe.NoPort:
		return MissingPort(server)
	case !slices.ContainsFunc(seen.Endpoints, func(e probe.Endpoint) bool { return e.Ready }):
		return finding.New(finding.NoEndpoints, "Service %s has no ready endpoint for port %d", name, server.Port).
			FixedBy(finding.NewFix("Check its selector, and that its Pods are ready",
				finding.Kubectl("describe", "service", "-n", name.Namespace, name.Name)))
	}
	return nil
}

// MissingPort is the finding on a Service that lacks the port which a target calls.
func MissingPort(server target.Server) *finding.Finding {
	return finding.New(finding.ServicePortNotFound, "Service %s has no TCP port %d", server.Service, server.Port).
		WithFix("Set the target's service.port to the Service's port, not its targetPort; it defaults to 443")
}
