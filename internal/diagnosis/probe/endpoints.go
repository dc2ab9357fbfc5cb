package probe

import (
	"cmp"
	"context"
	"crypto/x509"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/deployer"
	"github.com/cainjector/cainjector/internal/target"
)

// Endpoint is one address that may get a server's calls, and what it answered.
type Endpoint struct {
	// Address is a host and a port.
	Address string
	// Pod is empty for a URL, an ExternalName Service, or an address that belongs to no Pod.
	Pod   types.NamespacedName
	Ready bool

	// Chain is the chain that the endpoint presented, or nil.
	Chain Chain
	// AsksForCertificate is true if the endpoint asked us for a client certificate. DemandsCertificate is true if it then
	// rejected us for having none.
	AsksForCertificate, DemandsCertificate bool

	// Own is the result of our own connection, and Proxied is the result of the API server's connection through pods/proxy.
	Own, Proxied Reply
	// IgnoresGet is true if the endpoint completes a handshake, and then answers neither the API server's GET nor our own.
	IgnoresGet bool
	// NeedsSNI is true if the endpoint rejects a handshake without a server name. pods/proxy sends no server name.
	NeedsSNI bool
}

// Chain is the certificates that a server presents, with the server's own certificate first. It is never empty.
type Chain []*x509.Certificate

// Lookup is the result of looking up a Service's endpoints.
type Lookup int

// The results of a lookup. A URL needs no lookup, and counts as Found.
const (
	Found Lookup = iota
	NoService
	NoPort
	LookupForbidden
	LookupFailed
)

// Observation is what was seen of one server.
type Observation struct {
	// Lookup is the result of looking up the server's Service, and Detail is the error if the lookup failed.
	Lookup Lookup
	Detail string
	// NamedService is the Service whose DNS name is the host of the server's URL, if any. Lookup is then about that Service,
	// and Endpoints is empty.
	NamedService types.NamespacedName
	Endpoints    []Endpoint
	// These fields describe the server's Service.
	Selector     map[string]string
	Ports        []corev1.ServicePort
	TargetPort   intstr.IntOrString
	Deployer     deployer.Deployer
	ClusterIP    string
	Headless     bool
	ExternalName string
	// APICalls holds the result of a real call to each APIService that has this server, by name.
	APICalls map[string]Reply
	// StaleDiscovery is true for each APIService in APICalls whose resources are missing from the API server's discovery.
	StaleDiscovery map[string]bool
}

// locate finds a server's endpoints, ready or not.
func locate(ctx context.Context, api *kube.Client, server target.Server) Observation {
	direct := func(host string) Observation {
		return Observation{Endpoints: []Endpoint{{Address: joinAddress(host, server.Port), Ready: true}}}
	}
	if !server.IsService() {
		name, named := server.NamedService()
		if !named {
			return direct(server.URLHost)
		}
		var seen Observation
		if _, err := kube.Get[corev1.Service](ctx, api, name.Namespace, name.Name); err != nil {
			seen = lookupFailure(err)
		}
		seen.NamedService = name
		return seen
	}

	service, err := kube.Get[corev1.Service](ctx, api, server.Service.Namespace, server.Service.Name)
	switch {
	case err != nil:
		return lookupFailure(err)
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		seen := direct(service.Spec.ExternalName)
		seen.ExternalName = service.Spec.ExternalName
		return seen
	}

	ofService := client.MatchingLabels{discoveryv1.LabelServiceName: service.Name}
	list, err := kube.List[discoveryv1.EndpointSlice](ctx, api, client.InNamespace(service.Namespace), ofService)
	if err != nil {
		return lookupFailure(err)
	}
	return endpointsOf(service, server.Port, list)
}

func lookupFailure(err error) Observation {
	switch {
	case apierrors.IsNotFound(err):
		return Observation{Lookup: NoService}
	case apierrors.IsForbidden(err):
		return Observation{Lookup: LookupForbidden, Detail: err.Error()}
	}
	return Observation{Lookup: LookupFailed, Detail: err.Error()}
}

// ServicePort returns the TCP port of a Service that has the given number, and whether the Service has that port.
func ServicePort(spec corev1.ServiceSpec, port int32) (_ corev1.ServicePort, exists bool) {
	for _, p := range spec.Ports {
		if p.Port == port && cmp.Or(p.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP {
			return p, true
		}
	}
	return corev1.ServicePort{}, false
}

// endpointsOf picks the endpoints behind one port of a Service.
func endpointsOf(service *corev1.Service, port int32, endpointSlices []*discoveryv1.EndpointSlice) Observation {
	servicePort, exists := ServicePort(service.Spec, port)
	seen := Observation{
		Selector: service.Spec.Selector, Ports: service.Spec.Ports, TargetPort: servicePort.TargetPort,
		Deployer: deployer.Of(service), ClusterIP: service.Spec.ClusterIP, Headless: service.Spec.ClusterIP == corev1.ClusterIPNone,
	}
	if !exists {
		seen.Lookup = NoPort
		return seen
	}
	for _, slice := range endpointSlices {
		// A dual-stack Pod is in two slices, and the cluster IP leads to the Service's first IP family.
		if len(service.Spec.IPFamilies) > 0 && string(slice.AddressType) != string(service.Spec.IPFamilies[0]) {
			continue
		}
		for _, p := range slice.Ports {
			if p.Port != nil && ptr.Deref(p.Name, "") == servicePort.Name {
				seen.Endpoints = appendEndpoints(seen.Endpoints, slice, *p.Port)
			}
		}
	}
	slices.SortFunc(seen.Endpoints, func(a, b Endpoint) int { return cmp.Compare(a.Address, b.Address) })

	return seen
}

func appendEndpoints(endpoints []Endpoint, slice *discoveryv1.EndpointSlice, port int32) []Endpoint {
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
