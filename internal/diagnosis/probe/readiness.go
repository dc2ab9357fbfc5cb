package probe

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
)

// servicesPerList keeps the selector of one list well within the length of a URL.
const servicesPerList = 100

// Addresses has the sorted addresses of each Service's ready endpoints. A Service without any is left out.
type Addresses map[types.NamespacedName][]string

// ReadyAddresses returns the ready addresses of the wanted Services. It takes one request for every hundred Services, which
// the API server answers from its cache.
func (p Prober) ReadyAddresses(ctx context.Context, wanted sets.Set[types.NamespacedName]) (Addresses, error) {
	names := sets.New[string]()
	for service := range wanted {
		if len(validation.IsValidLabelValue(service.Name)) == 0 { // Nothing validates the Service that a target names.
			names.Insert(service.Name)
		}
	}
	ready := Addresses{}
	for chunk := range slices.Chunk(sets.List(names), servicesPerList) {
		selector, err := labels.NewRequirement(discoveryv1.LabelServiceName, selection.In, chunk)
		if err != nil {
			return nil, errors.WithStack(err)
		}
		cached := &client.ListOptions{LabelSelector: labels.NewSelector().Add(*selector), Raw: &metav1.ListOptions{ResourceVersion: "0"}}
		list, err := kube.List[discoveryv1.EndpointSlice](ctx, p.Client, cached)
		if err != nil {
			return nil, errors.Wrap(err, "listing EndpointSlices")
		}
		for _, slice := range list {
			service := types.NamespacedName{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}
			for _, e := range appendEndpoints(nil, slice, 0) {
				if e.Ready && wanted.Has(service) {
					ready[service] = append(ready[service], e.Address)
				}
			}
			slices.Sort(ready[service])
		}
	}
	return ready, nil
}
