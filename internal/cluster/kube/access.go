package kube

import (
	"context"
	"sync"

	"github.com/pkg/errors"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/cainjector/cainjector/internal/finding"
)

// Allowed asks whether the client has a right in a namespace, or with "" in all.
// Asking first keeps denied requests out of the cluster's audit log.
func (c *Client) Allowed(ctx context.Context, right finding.Right, namespace string) (bool, error) {
	spec := authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
		Verb: right.Verb, Group: right.Group, Resource: right.Resource, Subresource: right.Subresource, Namespace: namespace,
	}}
	if right.Path != "" {
		spec.ResourceAttributes, spec.NonResourceAttributes = nil, &authorizationv1.NonResourceAttributes{Verb: right.Verb, Path: right.Path}
	}
	ctx, cancel := RequestContext(ctx, ReadTimeout)
	defer cancel()
	review := &authorizationv1.SelfSubjectAccessReview{Spec: spec}
	err := c.Objects.Create(ctx, review)
	return review.Status.Allowed, errors.Wrap(err, "reviewing access")
}

// Once computes the value under each key one time, however many goroutines ask. The zero value is ready to use.
type Once[K comparable, V any] struct {
	mu    sync.Mutex
	calls map[K]func() (V, error)
}

// Do returns what compute returned the first time that the key was given.
func (o *Once[K, V]) Do(key K, compute func() (V, error)) (V, error) {
	o.mu.Lock()
	if o.calls == nil {
		o.calls = map[K]func() (V, error){}
	}
	if o.calls[key] == nil {
		o.calls[key] = sync.OnceValues(compute)
	}
	call := o.calls[key]
	o.mu.Unlock()
	return call()
}
