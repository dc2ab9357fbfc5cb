package probe

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cainjector/cainjector/internal/cluster/kube"
)

// servicesPerList keeps the selector of one list well within the length of a URL.
const servicesPerList = 100

// Addresses has those of each Service, sorted. A Service that has none is left out.
type Addresses map[types.NamespacedName][]string

// ReadyAddresses returns those of some Services.
// It takes one request for a hundred Services, which the API server answers from its cache.
func ReadyAddresses(ctx context.Context, api *kube.Client, wanted sets.Set[types.NamespacedName]) (Addresses, error) {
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
		var list discoveryv1.EndpointSliceList
		request := api.Get(discoveryv1.SchemeGroupVersion.WithResource("endpointslices"), "").Param("labelSelector", selector.String())
		if err := kube.Read(ctx, request.Param("resourceVersion", "0"), &list); err != nil {
			return nil, errors.Wrap(err, "listing EndpointSlices")
		}
		for _, slice := range list.Items {
			service := types.NamespacedName{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}
			for _, e := range appendEndpoints(nil, &slice, 0) {
				if e.Ready && wanted.Has(service) {
					ready[service] = append(ready[service], e.Address)
				}
			}
			slices.Sort(ready[service])
		}
	}
	return ready, nil
}
