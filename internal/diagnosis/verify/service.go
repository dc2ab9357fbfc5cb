package verify

import (
	"cmp"
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// serviceFinding explains a server that has no ready endpoint, or whose endpoints could not be read. It returns nil if an
// endpoint is ready.
func serviceFinding(server target.Server, seen probe.Observation) *finding.Finding {
	name := cmp.Or(seen.NamedService, server.Service)
	unread := finding.New(finding.EndpointsUnread, name).WithDetail(seen.Detail)
	switch {
	case seen.Lookup == probe.LookupForbidden:
		return unread.WithMissingRights(probe.LookupRights...).WithFix("Get the rights to get Services and list EndpointSlices")
	case seen.Lookup == probe.LookupFailed:
		return unread
	case seen.NamedService.Name != "" && seen.Lookup == probe.NoService:
		return finding.New(finding.URLNamesMissingService, name).
			WithConsequence("Calls fail, unless the control plane has a Service of its own by that name")
	case seen.NamedService.Name != "": // The API server resolves a URL with its own host's DNS.
		return finding.New(finding.URLNamesService, name).WithConsequence("It cannot be seen from here whether this API server resolves the name")
	case seen.Lookup == probe.NoService:
		return finding.New(finding.ServiceNotFound, name)
	case seen.Lookup == probe.NoPort:
		return finding.New(finding.ServicePortNotFound, name, server.Port)
	case !slices.ContainsFunc(seen.Endpoints, func(e probe.Endpoint) bool { return e.Ready }):
		return finding.New(finding.NoEndpoints, name, server.Port).
			WithCommands(finding.Kubectl("describe", "service", "-n", name.Namespace, name.Name))
	}
	return nil
}
