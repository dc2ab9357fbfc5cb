// Package targetclient lists, reads and patches the objects of one kind of target.
//
// The daemon's controllers use a Client to fill their caches and to send patches. The commands and the audit use a Finder to
// read targets live.
package targetclient

import (
	"context"

	"github.com/pkg/errors"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/cluster/watch"
	"github.com/cainjector/cainjector/internal/target"
)

// Page sizes keep a page to a few megabytes, even where each object holds a large bundle,
// or a copy of itself in kubectl's last-applied-configuration.
const (
	pageSize         = 20
	wholeCRDPageSize = 10
)

// Client reads and patches the objects of one kind, at one version.
type Client struct {
	kind   *target.Kind
	served target.Served
	raw    *kube.Client
	client client.WithWatch
}

// Discover finds where a kind is served. Only a declared kind costs a request.
func Discover(ctx context.Context, raw *kube.Client, kind *target.Kind) (target.Served, error) {
	if served := kind.ServedAt(); served != nil {
		return *served, nil
	}
	return raw.Discover(ctx, kind.GroupResource())
}

// New returns a client without making a request.
func New(raw *kube.Client, kind *target.Kind, served target.Served) (*Client, error) {
	scheme := runtime.NewScheme()
	types := runtime.NewSchemeBuilder(admissionv1.AddToScheme, apiregistrationv1.AddToScheme)
	if err := types.AddToScheme(scheme); err != nil {
		return nil, errors.Wrap(err, "registering types")
	}
	// A ConfigMap is mostly its bundle, which is far cheaper to decode from protobuf than from JSON.
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.ConfigMap{}, &corev1.ConfigMapList{})
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
	scope := meta.RESTScopeRoot
	if served.Namespaced {
		scope = meta.RESTScopeNamespace
	}
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.AddSpecific(served.GroupVersionKind(), served.GroupVersionResource, served.GroupVersionResource, scope)

	c, err := client.NewWithWatch(raw.Config, client.Options{HTTPClient: raw.HTTP, Scheme: scheme, Mapper: mapper})
	if err != nil {
		return nil, errors.Wrapf(err, "making a client for %s", kind.GroupResource())
	}
	return &Client{kind: kind, served: served, raw: raw, client: c}, nil
}

// Collection returns the kind's objects in all namespaces, for listing and watching.
func (c *Client) Collection() watch.Collection {
	return watch.Collection{Client: c.client, NewList: c.newList, Selector: c.kind.Selector(), PageSize: pageSize}
}

// newList returns an empty list of the kind. It prefers a Go type, which is the cheapest to decode.
func (c *Client) newList() client.ObjectList {
	gvk := c.served.GroupVersion().WithKind(c.served.Kind + "List")
	typed, _ := c.client.Scheme().New(gvk)
	list, ok := typed.(client.ObjectList)
	switch {
	case c.kind.IsMetadataOnly():
		list = &metav1.PartialObjectMetadataList{}
	case !ok:
		list = &unstructured.UnstructuredList{}
	}
	list.GetObjectKind().SetGroupVersionKind(gvk)
	return list
}

// Revision is the content of a metadata-only target at one generation.
type Revision struct {
	Generation int64
	Content    target.Content
}

// crdWithoutSchemas is the part of a CRD that is decoded. It skips the schemas, which are nearly all of a CRD's size.
type crdWithoutSchemas[Metadata any] struct {
	Metadata Metadata `json:"metadata"`
	Spec     struct {
		Group string `json:"group"`
		Names struct {
			Kind string `json:"kind"`
		} `json:"names"`
		Versions []struct {
			Name    string `json:"name"`
			Served  bool   `json:"served"`
			Storage bool   `json:"storage"`
		} `json:"versions"`
		Conversion map[string]any `json:"conversion"`
	} `json:"spec"`
	Status struct {
		StoredVersions []any `json:"storedVersions"`
	} `json:"status"`
}

func (crd crdWithoutSchemas[Metadata]) content(kind *target.Kind) target.Content {
	var versions []any
	for _, version := range crd.Spec.Versions {
		versions = append(versions, map[string]any{"name": version.Name, "served": version.Served, "storage": version.Storage})
	}
	spec := map[string]any{
		"group": crd.Spec.Group, "names": map[string]any{"kind": crd.Spec.Names.Kind}, "versions": versions, "conversion": crd.Spec.Conversion,
	}
	return target.ContentOf(kind, map[string]any{"spec": spec, "status": map[string]any{"storedVersions": crd.Status.StoredVersions}})
}

// ReadRevision reads a CRD's conversion settings.
func (c *Client) ReadRevision(ctx context.Context, key types.NamespacedName) (*Revision, error) {
	var crd crdWithoutSchemas[struct {
		Generation int64 `json:"generation"`
	}]
	if err := kube.Read(ctx, c.raw.Get(c.served.GroupVersionResource, key.Namespace).Name(key.Name), &crd); err != nil {
		return nil, errors.Wrapf(err, "reading %s %s", c.served.Kind, key.Name)
	}
	return &Revision{Generation: crd.Metadata.Generation, Content: crd.content(c.kind)}, nil
}

// eachCRD lists the metadata and the conversion settings of CRDs, page by page. It returns the resource version of the list.
func (c *Client) eachCRD(ctx context.Context, selector labels.Selector, visit func(client.Object, target.Content)) (string, error) {
	var version string
	err := kube.EachListed(ctx, wholeCRDPageSize, func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		var page struct {
			Metadata metav1.ListMeta                        `json:"metadata"`
			Items    []crdWithoutSchemas[metav1.ObjectMeta] `json:"items"`
		}
		options.LabelSelector = selector.String()
		request := c.raw.Get(c.served.GroupVersionResource, "").
			SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
		err := kube.Read(ctx, request, &page)
		for _, crd := range page.Items { // The items are not runtime.Objects, so the pager gets an empty page.
			visit(&metav1.PartialObjectMetadata{ObjectMeta: crd.Metadata}, crd.content(c.kind))
		}
		version = page.Metadata.ResourceVersion
		return &metav1.List{ListMeta: page.Metadata}, err
	}, func(client.Object) {})
	return version, err
}

// Reference returns the reference by which an Event names a target.
func (c *Client) Reference(t *target.Target) *corev1.ObjectReference {
	return Reference(c.served, t)
}

// Reference returns the reference by which an Event names a target at the served version. kubectl describe finds Events by
// the UID.
func Reference(served target.Served, t *target.Target) *corev1.ObjectReference {
	return &corev1.ObjectReference{
		APIVersion: served.GroupVersion().String(), Kind: served.Kind, Namespace: t.Key.Namespace, Name: t.Key.Name, UID: t.UID,
	}
}

// Patch sends a JSON patch and asks for only the metadata in reply.
func (c *Client) Patch(ctx context.Context, key types.NamespacedName, body []byte) (metav1.Object, error) {
	ctx, cancel := kube.RequestContext(ctx, kube.WriteTimeout)
	defer cancel()

	reply := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	reply.SetGroupVersionKind(c.served.GroupVersionKind())
	err := c.client.Patch(ctx, reply, client.RawPatch(types.JSONPatchType, body), client.FieldOwner(target.FieldManager))
	return reply, errors.WithStack(err)
}

// IsUnusable reports whether a kind is forbidden or not served, as opposed to out of reach.
func IsUnusable(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || errors.Is(err, kube.ErrNotServed)
}
