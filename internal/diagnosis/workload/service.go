package workload

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/deployer"
)

// Service is the reduced form of a Service.
type Service struct {
	Key              types.NamespacedName
	Labels, Selector labels.Set
	Ports            []int32
	// Addresses has the Service's cluster IPs, its external IPs and the addresses of its load balancer.
	Addresses []string
	Deployer  deployer.Deployer
}

func newService(service *corev1.Service) Service {
	s := Service{
		Key: client.ObjectKeyFromObject(service), Labels: service.Labels, Selector: service.Spec.Selector,
		Deployer: deployer.Of(service),
	}
	s.Addresses = slices.Concat(service.Spec.ClusterIPs, service.Spec.ExternalIPs)
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		s.Addresses = append(s.Addresses, cmp.Or(ingress.IP, ingress.Hostname))
	}
	for _, port := range service.Spec.Ports {
		s.Ports = append(s.Ports, port.Port)
	}
	return s
}

// Selects reports whether a workload's Pods are behind the Service.
func (s Service) Selects(w *Workload) bool {
	return len(s.Selector) > 0 && w.Object.Namespace == s.Key.Namespace && labels.ValidatedSetSelector(s.Selector).Matches(w.PodLabels)
}
