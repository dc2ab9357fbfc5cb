package kube

import (
	"context"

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
