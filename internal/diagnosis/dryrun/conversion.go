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

// convertStored lists a page of each served version of a CRD, so that the API server has to convert stored objects. It lists
// only their metadata, so their content is never received.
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

// findUnconvertible gets the objects one by one, to find a single object that cannot be converted. It returns that object
// only if another object can be converted, or there is no other object.
func (s *session) findUnconvertible(
	ctx context.Context, resource schema.GroupVersionResource, listed []metav1.PartialObjectMetadata,
) (failed types.NamespacedName) {
	ctx, cancel := kube.RequestContext(ctx, sendTimeout)
	defer cancel()
	passed := len(listed) == 1
	for _, object := range listed {
		_, err := s.metadata.Resource(resource).Namespace(object.Namespace).Get(ctx, object.Name, metav1.GetOptions{})
		passed = passed || err == nil
		if probe.ParseError(fmt.Sprint(err)).Kind == probe.ConversionFailure {
			failed = cmp.Or(failed, types.NamespacedName{Namespace: object.Namespace, Name: object.Name})
		}
		if passed && failed.Name != "" {
			return failed
		}
	}
	return types.NamespacedName{}
}
