package injector

import (
	"context"

	"github.com/pkg/errors"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/watch"
)

// Page sizes keep a page to a few megabytes, even where each object carries a copy of itself
// in kubectl's last-applied-configuration.
const (
	pageSize      = 100
	bulkyPageSize = 20
)

// binding is a kind at the version at which the API server serves it.
type binding struct {
	kind   *Kind
	served kube.Served
	raw    *kube.Client
	client client.WithWatch
}

// locate finds where a kind is served. Only a declared kind costs a request.
func (k *Kind) locate(ctx context.Context, raw *kube.Client) (kube.Served, error) {
	if k.served != nil {
		return *k.served, nil
	}
	return raw.Discover(ctx, k.resource)
}

func (k *Kind) bind(raw *kube.Client, served kube.Served) (*binding, error) {
	scheme := runtime.NewScheme()
	types := runtime.NewSchemeBuilder(admissionv1.AddToScheme, apiregistrationv1.AddToScheme)
	if err := types.AddToScheme(scheme); err != nil {
		return nil, errors.Wrap(err, "registering types")
	}
	scope := meta.RESTScopeRoot
	if served.Namespaced {
		scope = meta.RESTScopeNamespace
	}
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.AddSpecific(served.GroupVersionKind(), served.GroupVersionResource, served.GroupVersionResource, scope)

	c, err := client.NewWithWatch(raw.Config, client.Options{HTTPClient: raw.HTTP, Scheme: scheme, Mapper: mapper})
	if err != nil {
		return nil, errors.Wrapf(err, "making a client for %s", k.resource)
	}
	return &binding{kind: k, served: served, raw: raw, client: c}, nil
}

func (b *binding) collection() watch.Collection {
	collection := watch.Collection{Client: b.client, NewList: b.newList, Selector: b.kind.selector, PageSize: pageSize}
	if b.kind.bulky {
		collection.PageSize = bulkyPageSize
	}
	return collection
}

// newList prefers a Go type, which is the cheapest to decode.
func (b *binding) newList() client.ObjectList {
	gvk := b.served.GroupVersion().WithKind(b.served.Kind + "List")
	typed, _ := b.client.Scheme().New(gvk)
	list, ok := typed.(client.ObjectList)
	switch {
	case b.kind.bulky:
		list = &metav1.PartialObjectMetadataList{}
	case !ok:
		list = &unstructured.UnstructuredList{}
	}
	list.GetObjectKind().SetGroupVersionKind(gvk)
	return list
}

// revision is the content of a bulky target at one generation.
type revision struct {
	generation int64
	content
}

// readRevision reads a CRD's conversion settings. The schemas, which are nearly all of it, are skipped undecoded.
func (b *binding) readRevision(ctx context.Context, key types.NamespacedName) (*revision, error) {
	var crd struct {
		Metadata struct {
			Generation int64 `json:"generation"`
		} `json:"metadata"`
		Spec struct {
			Conversion map[string]any `json:"conversion"`
		} `json:"spec"`
	}
	if err := kube.Read(ctx, b.raw.Get(b.served.GroupVersionResource, key.Namespace).Name(key.Name), &crd); err != nil {
		return nil, errors.Wrapf(err, "reading %s %s", b.served.Kind, key.Name)
	}
	object := map[string]any{"spec": map[string]any{"conversion": crd.Spec.Conversion}}
	return &revision{generation: crd.Metadata.Generation, content: b.kind.contentOf(object)}, nil
}

// patch sends a JSON patch and asks for only the metadata in reply.
func (b *binding) patch(ctx context.Context, key types.NamespacedName, body []byte) (metav1.Object, error) {
	ctx, cancel := kube.RequestContext(ctx, kube.WriteTimeout)
	defer cancel()

	reply := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	reply.SetGroupVersionKind(b.served.GroupVersionKind())
	err := b.client.Patch(ctx, reply, client.RawPatch(types.JSONPatchType, body), client.FieldOwner(fieldManager))
	return reply, errors.WithStack(err)
}

// isUnusable reports whether a kind is forbidden or not served, as opposed to out of reach.
func isUnusable(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || errors.Is(err, kube.ErrNotServed)
}
