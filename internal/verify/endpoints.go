package verify

import (
	"cmp"
	"context"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

var (
	services       = corev1.SchemeGroupVersion.WithResource("services")
	endpointSlices = discoveryv1.SchemeGroupVersion.WithResource("endpointslices")
)

// Endpoint is one address that may get a server's calls, and what it answered.
type Endpoint struct {
	// Address is a host and a port.
	Address string
	// Pod is empty for a URL, an ExternalName Service, or an address that is no Pod's.
	Pod   types.NamespacedName
	Ready bool

	// Chain is what it presented. If it is nil, Finding says why, as the end of a sentence that begins with the endpoint.
	Chain   Chain
	Finding *finding.Finding
	// AsksForCertificate is true if it asked us for a client certificate, and DemandsCertificate if it then turned us away.
	AsksForCertificate, DemandsCertificate bool

	// Own is how our own connection fared, and Proxied how the API server's did.
	Own     Outcome
	Proxied Reply
	// IgnoresGet is true if it completes a handshake and then does not answer our GET either.
	IgnoresGet bool
	// Reviews holds its replies to the reviews that were sent to it.
	Reviews map[*target.Webhook]Review
}

// Observation is what was seen of one server.
type Observation struct {
	// Finding is set if calls reach no endpoint.
	Finding   *finding.Finding
	Endpoints []Endpoint
	// These describe the server's Service.
	Selector               map[string]string
	Headless, ExternalName bool
	// APICalls holds the result of a real call to each APIService that has this server, by name.
	APICalls map[string]Reply
}

// locate finds a server's endpoints, ready or not.
func locate(ctx context.Context, client *kube.Client, server target.Server) Observation {
	direct := func(host string) Observation {
		return Observation{Endpoints: []Endpoint{{Address: joinAddress(host, server.Port), Ready: true}}}
	}
	if !server.IsService() {
		if problem := serviceURLFinding(ctx, client, server); problem != nil {
			return Observation{Finding: problem}
		}
		return direct(server.URLHost)
	}

	var service corev1.Service
	err := kube.Read(ctx, client.Get(services, server.Service.Namespace).Name(server.Service.Name), &service)
	switch {
	case apierrors.IsNotFound(err):
		return Observation{Finding: finding.New(finding.ServiceNotFound, "Service %s does not exist", text.Printable(server.Service.String())).
			WithFix("Create it, correct the target, or delete the target if its application is gone")}
	case err != nil:
		return unreadable(server, err)
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		seen := direct(service.Spec.ExternalName)
		seen.ExternalName = true
		return seen
	}

	var list discoveryv1.EndpointSliceList
	selector := labels.SelectorFromSet(labels.Set{discoveryv1.LabelServiceName: service.Name})
	if err := kube.Read(ctx, client.Get(endpointSlices, service.Namespace).Param("labelSelector", selector.String()), &list); err != nil {
		return unreadable(server, err)
	}
	return endpointsOf(&service, server.Port, list.Items)
}

// serviceHost matches the cluster DNS name of a Service.
var serviceHost = regexp.MustCompile(`^([a-z0-9-]+)\.([a-z0-9-]+)\.svc(\.cluster\.local)?\.?$`)

// serviceURLFinding returns nil unless a URL has a Service's name. The API server resolves that with its own host's DNS.
func serviceURLFinding(ctx context.Context, client *kube.Client, server target.Server) *finding.Finding {
	match := serviceHost.FindStringSubmatch(strings.ToLower(server.URLHost))
	if match == nil {
		return nil
	}
	name := types.NamespacedName{Namespace: match[2], Name: match[1]}
	switch err := kube.Read(ctx, client.Get(services, name.Namespace).Name(name.Name), &struct{}{}); {
	case apierrors.IsNotFound(err):
		return finding.New(finding.ControlPlaneURL,
			"The URL's host %s is no Service of this cluster, so it cannot be checked from here. A managed control plane may have one by that name",
			server.URLHost)
	case err != nil:
		return unreadable(target.Server{Service: name}, err).Finding
	}
	return finding.New(finding.ServerNotChecked,
		"The URL names Service %s, and most API servers cannot resolve such a name. Whether this one can cannot be seen from here", name).
		WithFix("Use clientConfig.service in place of the url")
}

func unreadable(server target.Server, err error) Observation {
	problem := finding.New(finding.ServerNotChecked, "The endpoints of Service %s cannot be read: %s",
		text.Printable(server.Service.String()), describeError(err))
	if apierrors.IsForbidden(err) {
		problem.Fix = "Get the rights to get Services and list EndpointSlices"
	}
	return Observation{Finding: problem}
}

// ServicePort returns the name of a Service's TCP port, or the finding that it has none. An ExternalName Service has every port.
func ServicePort(service string, spec corev1.ServiceSpec, port int32) (string, *finding.Finding) {
	for _, p := range spec.Ports {
		if p.Port == port && cmp.Or(p.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP {
			return p.Name, nil
		}
	}
	if spec.Type == corev1.ServiceTypeExternalName {
		return "", nil
	}
	return "", finding.New(finding.ServicePortNotFound, "Service %s has no TCP port %d", service, port).
		WithFix("Set the target's service.port to the Service's port, not its targetPort; it defaults to 443")
}

// endpointsOf picks the endpoints behind one port of a Service.
func endpointsOf(service *corev1.Service, port int32, endpointSlices []discoveryv1.EndpointSlice) Observation {
	name := service.Namespace + "/" + service.Name
	portName, problem := ServicePort(name, service.Spec, port)
	if problem != nil {
		return Observation{Finding: problem}
	}

	seen := Observation{Selector: service.Spec.Selector, Headless: service.Spec.ClusterIP == corev1.ClusterIPNone}
	for _, slice := range endpointSlices {
		// A dual-stack Pod is in two slices, and the cluster IP leads to the first family.
		if len(service.Spec.IPFamilies) > 0 && string(slice.AddressType) != string(service.Spec.IPFamilies[0]) {
			continue
		}
		for _, p := range slice.Ports {
			if p.Port != nil && ptr.Deref(p.Name, "") == portName {
				seen.Endpoints = appendEndpoints(seen.Endpoints, slice, *p.Port)
			}
		}
	}
	slices.SortFunc(seen.Endpoints, func(a, b Endpoint) int { return cmp.Compare(a.Address, b.Address) })

	if !slices.ContainsFunc(seen.Endpoints, func(e Endpoint) bool { return e.Ready }) {
		seen.Finding = finding.New(finding.NoEndpoints, "Service %s has no ready endpoint for port %d", name, port).
			WithFix("Check its selector, and that its Pods are ready, with `kubectl describe service -n %s %s`", service.Namespace, service.Name)
	}
	return seen
}

func appendEndpoints(endpoints []Endpoint, slice discoveryv1.EndpointSlice, port int32) []Endpoint {
	for _, listed := range slice.Endpoints {
		// Only the first address has a meaning, and an endpoint whose readiness is unknown gets calls.
		e := Endpoint{Address: joinAddress(listed.Addresses[0], port), Ready: ptr.Deref(listed.Conditions.Ready, true)}
		if ref := listed.TargetRef; ref != nil && ref.Kind == "Pod" {
			e.Pod = types.NamespacedName{Namespace: cmp.Or(ref.Namespace, slice.Namespace), Name: ref.Name}
		}
		// An endpoint is in two slices while it moves between them.
		if i := slices.IndexFunc(endpoints, func(other Endpoint) bool { return other.Address == e.Address }); i < 0 {
			endpoints = append(endpoints, e)
		} else if e.Ready {
			endpoints[i] = e
		}
	}
	return endpoints
}

func joinAddress(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// Port returns the port of the endpoint's address.
func (e Endpoint) Port() string {
	_, port, _ := net.SplitHostPort(e.Address) // joinAddress made it.
	return port
}
