package dryrun

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
)

// convertStored lists a page of each served version of a CRD, which the API server has to convert. It lists them as metadata,
// so that nothing of their content arrives.
func (s *session) convertStored(ctx context.Context, w *webhook) {
	if w.Error.Kind == probe.ConversionFailure && w.Error.Outcome() != probe.Answered { // Each list would wait for the same failure.
		return
	}
	resource, conversion := schema.ParseGroupResource(w.target.Key.Name), w.Webhook.Conversion
	var stored []metav1.PartialObjectMetadata
	var failed schema.GroupVersionResource
	for _, version := range conversion.Served {
		listed, err := s.list(ctx, listKey{resource: resource.WithVersion(version)})
		if e := probe.ParseError(fmt.Sprint(err)); e.Kind == probe.ConversionFailure && failed.Empty() {
			failed, w.Failure = resource.WithVersion(version), e
		} else if len(listed) > 0 {
			stored, w.Converted = listed, w.Converted || version != conversion.Storage
		}
	}
	if !failed.Empty() {
		w.Unconvertible = s.findUnconvertible(ctx, failed, stored)
	}
}

// findUnconvertible reads objects one by one, until one has failed and either another has passed or there is no other.
func (s *session) findUnconvertible(
	ctx context.Context, resource schema.GroupVersionResource, listed []metav1.PartialObjectMetadata,
) (failed types.NamespacedName) {
	ctx, cancel := kube.RequestContext(ctx, sendTimeout)
	defer cancel()
	passed := len(listed) == 1
	for _, object := range listed {
		_, err := s.metadata.Resource(resource).Namespace(object.Namespace).Get(ctx, object.Name, metav1.GetOptions{})
		if passed = passed || err == nil; probe.ParseError(fmt.Sprint(err)).Kind == probe.ConversionFailure {
			failed = cmp.Or(failed, types.NamespacedName{Namespace: object.Namespace, Name: object.Name})
		}
		if passed && failed.Name != "" {
			return failed
		}
	}
	return types.NamespacedName{}
}
