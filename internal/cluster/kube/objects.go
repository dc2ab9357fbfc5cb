package kube

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/cainjector/cainjector/internal/finding"
)

// pageSize keeps a page of built-in objects to a few megabytes.
const pageSize = 250

// builtinMapper has the kinds that Get and List can read, so that neither needs discovery.
func builtinMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	add := func(scope meta.RESTScope, version schema.GroupVersion, kinds ...string) {
		for _, kind := range kinds {
			mapper.Add(version.WithKind(kind), scope)
		}
	}
	add(meta.RESTScopeRoot, corev1.SchemeGroupVersion, "Namespace", "Node")
	add(meta.RESTScopeRoot, rbacv1.SchemeGroupVersion, "ClusterRole", "ClusterRoleBinding")
	add(meta.RESTScopeRoot, authorizationv1.SchemeGroupVersion, "SelfSubjectAccessReview", "SubjectAccessReview")
	add(meta.RESTScopeNamespace, corev1.SchemeGroupVersion, "ConfigMap", "Event", "Pod", "Secret", "Service")
	add(meta.RESTScopeNamespace, corev1.SchemeGroupVersion, "PersistentVolumeClaim", "ServiceAccount")
	add(meta.RESTScopeNamespace, appsv1.SchemeGroupVersion, "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")
	add(meta.RESTScopeNamespace, coordinationv1.SchemeGroupVersion, "Lease")
	add(meta.RESTScopeNamespace, discoveryv1.SchemeGroupVersion, "EndpointSlice")
	add(meta.RESTScopeNamespace, networkingv1.SchemeGroupVersion, "NetworkPolicy")
	add(meta.RESTScopeNamespace, rbacv1.SchemeGroupVersion, "Role", "RoleBinding")
	add(meta.RESTScopeRoot, nodev1.SchemeGroupVersion, "RuntimeClass")
	add(meta.RESTScopeRoot, schedulingv1.SchemeGroupVersion, "PriorityClass")
	return mapper
}

// Object is a pointer to a built-in API type.
type Object[T any] interface {
	*T
	client.Object
}

// ReadError is the error of a failed read, with the right that the read needs.
type ReadError struct {
	error
	Right finding.Right
}

func (e ReadError) Unwrap() error { return e.error }

// WithRight wraps err in a ReadError. It returns nil if err is nil.
func WithRight(right finding.Right, err error) error {
	if err == nil {
		return nil
	}
	return ReadError{errors.WithStack(err), right}
}

// MissingRightError returns the error for a read that was not tried, because a right is missing. The error is a ReadError, and
// satisfies apierrors.IsForbidden.
func MissingRightError(right finding.Right) error {
	resource := schema.GroupResource{Group: right.Group, Resource: right.Resource}
	return WithRight(right, apierrors.NewForbidden(resource, "", errors.Errorf("the right to %s is missing", right)))
}

// MissingRights returns the right that each forbidden read among errs needs.
func MissingRights(errs ...error) (rights []finding.Right) {
	for _, err := range errs {
		if failed := (ReadError{}); apierrors.IsForbidden(err) && errors.As(err, &failed) {
			rights = append(rights, failed.Right)
		}
	}
	return rights
}

// kindAndRight returns the kind of a built-in type, and the right to use a verb on that kind.
func kindAndRight[T any, P Object[T]](verb string) (schema.GroupVersionKind, finding.Right) {
	kind, _ := apiutil.GVKForObject(P(new(T)), scheme.Scheme) // The request reports a type that is not built in.
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	return kind, finding.RightTo(verb, resource.GroupResource())
}

// Get reads a built-in object. The result is never nil, and the error is a ReadError.
func Get[T any, P Object[T]](ctx context.Context, c *Client, namespace, name string) (P, error) {
	ctx, cancel := RequestContext(ctx, ReadTimeout)
	defer cancel()
	_, right := kindAndRight[T, P]("get")
	object := P(new(T))
	return object, WithRight(right, c.Objects.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object))
}

// IsMissing reports whether a built-in object does not exist. It reads only the object's metadata, and the error is a ReadError.
func IsMissing(ctx context.Context, c *Client, kind schema.GroupVersionKind, key client.ObjectKey) (bool, error) {
	if len(validation.IsDNS1123Subdomain(key.Name)) > 0 { // Nothing validates the name in a Pod's volume.
		return true, nil
	}
	ctx, cancel := RequestContext(ctx, ReadTimeout)
	defer cancel()
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	err := c.Objects.Get(ctx, key, object)
	return apierrors.IsNotFound(err), WithRight(finding.RightTo("get", resource.GroupResource()), client.IgnoreNotFound(err))
}

// List returns built-in objects. A client.Limit bounds the total, and not the size of a page. The error is a ReadError.
func List[T any, P Object[T]](ctx context.Context, c *Client, options ...client.ListOption) ([]P, error) {
	return ListAs(ctx, c, func(object P) P { return object }, options...)
}

// ListAs lists built-in objects, and returns what reduce keeps of each. It holds one page of whole objects at a time. The
// result is nil only with an error.
func ListAs[T any, P Object[T], R any](ctx context.Context, c *Client, reduce func(P) R, options ...client.ListOption) ([]R, error) {
	kind, right := kindAndRight[T, P]("list")
	wanted := cmp.Or(new(client.ListOptions).ApplyOptions(options).Limit, math.MaxInt64)
	found := []R{}
	err := EachListed(ctx, min(wanted, pageSize), func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		empty, _ := scheme.Scheme.New(kind.GroupVersion().WithKind(kind.Kind + "List"))
		list, _ := empty.(client.ObjectList)
		err := c.Objects.List(ctx, list, append(slices.Clip(options), client.Limit(page.Limit), client.Continue(page.Continue))...)
		wanted -= int64(meta.LenList(list))
		if wanted <= 0 {
			list.SetContinue("")
		}
		return list, errors.WithStack(err)
	}, func(object P) { found = append(found, reduce(object)) })
	if err != nil {
		return nil, WithRight(right, err)
	}
	return found, nil
}

// EachListed visits the items of a list that is read in pages, each with a deadline of its own.
func EachListed[P client.Object](ctx context.Context, size int64, readPage pager.ListPageFunc, visit func(P)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		ctx, cancel := RequestContext(ctx, ReadTimeout)
		defer cancel()
		return readPage(ctx, options)
	})
	pages.PageSize, pages.PageBufferSize = size, 0
	return errors.WithStack(pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		object, ok := item.(P)
		if !ok {
			return errors.Errorf("a list held a %T", item)
		}
		visit(object)
		return nil
	}))
}
