package dryrun

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
)

// pageSize is how many objects of a resource are looked at.
const pageSize = 100

var (
	namespaces = corev1.SchemeGroupVersion.WithResource("namespaces")
	crds       = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")
)

// reads caches the reads of one session.
type reads struct {
	rights     kube.Rights
	metadata   metadata.Interface
	lists      kube.Once[listKey, []metav1.PartialObjectMetadata]
	schemas    kube.Once[schema.GroupResource, *apiextensionsv1.CustomResourceDefinition]
	namespaces kube.Once[struct{}, map[string]labels.Set]
	aggregated kube.Once[struct{}, sets.Set[string]]
}

type listKey struct {
	resource            schema.GroupVersionResource
	namespace, selector string
}

func newSession(c Caller) *session {
	config := rest.CopyConfig(c.Client.Config)
	config.WarningHandlerWithContext = rest.NoWarnings{}                // A list of a deprecated version would print a warning.
	objects, _ := metadata.NewForConfigAndClient(config, c.Client.HTTP) // The client was made from the same configuration.
	return &session{Caller: c, reads: reads{rights: kube.Rights{Client: c.Client}, metadata: objects}}
}

// may reports false only if the user is known to lack a right. It asks about all resources first, which settles the question
// for an administrator.
func (s *session) may(ctx context.Context, right finding.Right, namespace string) bool {
	return s.rights.MayTry(ctx, finding.Right{Verb: "*", Group: "*", Resource: "*"}, "") || s.rights.MayTry(ctx, right, namespace)
}

// list returns a page of objects, as metadata. The objects with the fewest annotations and labels come first, since a patch
// or a condition that assumes any fails on those objects. The objects in Kubernetes' own namespaces come last.
func (s *session) list(ctx context.Context, key listKey) ([]metav1.PartialObjectMetadata, error) {
	return s.lists.Do(key, func() ([]metav1.PartialObjectMetadata, error) {
		right := finding.RightTo("list", key.resource.GroupResource())
		if !s.may(ctx, right, key.namespace) {
			return nil, kube.MissingRightError(right)
		}
		ctx, cancel := kube.RequestContext(ctx, kube.ReadTimeout)
		defer cancel()
		page := metav1.ListOptions{LabelSelector: key.selector, Limit: pageSize}
		list, err := s.metadata.Resource(key.resource).Namespace(key.namespace).List(ctx, page)
		if err != nil {
			return nil, kube.WithRight(right, err)
		}
		slices.SortStableFunc(list.Items, func(a, b metav1.PartialObjectMetadata) int {
			return cmp.Or(rank(cmp.Or(a.Namespace, a.Name))-rank(cmp.Or(b.Namespace, b.Name)),
				len(a.Annotations)-len(b.Annotations), len(a.Labels)-len(b.Labels))
		})
		return slices.DeleteFunc(list.Items, func(o metav1.PartialObjectMetadata) bool { return o.DeletionTimestamp != nil }), nil
	})
}

// rank sorts Kubernetes' own namespaces last. A write there, even as a dry run, is the most likely to trigger an audit
// alert.
func rank(namespace string) int {
	if strings.HasPrefix(namespace, "kube-") {
		return 1
	}
	return 0
}

// namespaceLabels returns the labels of the namespaces that accept new objects. It is empty if the namespaces cannot be
// listed.
func (s *session) namespaceLabels(ctx context.Context) map[string]labels.Set {
	known, _ := s.namespaces.Do(struct{}{}, func() (map[string]labels.Set, error) {
		known := map[string]labels.Set{}
		if s.may(ctx, finding.RightTo("list", namespaces.GroupResource()), "") {
			all, _ := kube.List[corev1.Namespace](ctx, s.Client)
			for _, namespace := range all {
				if namespace.DeletionTimestamp == nil {
					known[namespace.Name] = namespace.Labels
				}
			}
		}
		return known, nil
	})
	return known
}

// get reads a whole object.
func get[T any](ctx context.Context, s *session, resource schema.GroupVersionResource, namespace, name string) (*T, error) {
	right, object := finding.RightTo("get", resource.GroupResource()), new(T)
	if !s.may(ctx, right, namespace) {
		return object, kube.MissingRightError(right)
	}
	request := s.Client.Get(resource, namespace).Name(name).WarningHandlerWithContext(rest.NoWarnings{})
	return object, kube.WithRight(right, kube.Read(ctx, request, object))
}
