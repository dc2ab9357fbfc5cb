package kube

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/cainjector/cainjector/internal/finding"
)

const (
	// reviewPause is how long MayTry skips access reviews after a review has failed. Each further review could wait for a
	// webhook's timeout.
	reviewPause = 30 * time.Second
	// maxRefusals is the most errors that are kept for TakeRefusals. The daemon never calls TakeRefusals, so the list needs
	// a limit.
	maxRefusals = 32
)

// reviewsPausedKey is the key in Client.recent that pauses access reviews.
type reviewsPausedKey struct{}

// Allowed asks the API server whether the client has a right in a namespace, or in all namespaces if namespace is empty.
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

// MayTry reports false only if the client is known to lack a right. An access review is a CREATE, which a broken webhook can
// refuse. MayTry then reports true, so that the caller finds out by making its request.
func (c *Client) MayTry(ctx context.Context, right finding.Right, namespace string) bool {
	if _, paused := c.recent.Get(reviewsPausedKey{}); paused {
		return true
	}
	allowed, err := c.Allowed(ctx, right, namespace)
	if err != nil && ctx.Err() == nil {
		c.recent.Set(reviewsPausedKey{}, true, reviewPause)
		c.NoteRefusal(err.Error())
	}
	return allowed || err != nil
}

// Rights caches the answers of Client.MayTry. It is safe for concurrent use.
type Rights struct {
	Client  *Client
	answers Once[scopedRight, bool]
}

type scopedRight struct {
	finding.Right
	namespace string
}

// MayTry reports false only if the client is known to lack a right. It asks about all namespaces first, which settles the
// question for most users.
func (r *Rights) MayTry(ctx context.Context, right finding.Right, namespace string) bool {
	return slices.ContainsFunc([]string{"", namespace}, func(scope string) bool {
		allowed, _ := r.answers.Do(scopedRight{right, scope}, func() (bool, error) { return r.Client.MayTry(ctx, right, scope), nil })
		return allowed
	})
}

// refusalLog collects the errors of the client's own requests that pass through admission.
type refusalLog struct {
	mu       sync.Mutex
	messages []string
}

// NoteRefusal records the error of a request that passes through admission, since the error may name a broken webhook.
func (c *Client) NoteRefusal(message string) {
	c.refusals.mu.Lock()
	defer c.refusals.mu.Unlock()
	if len(c.refusals.messages) < maxRefusals && !slices.Contains(c.refusals.messages, message) {
		c.refusals.messages = append(c.refusals.messages, message)
	}
}

// TakeRefusals returns the errors that NoteRefusal has recorded since the previous call.
func (c *Client) TakeRefusals() (messages []string) {
	c.refusals.mu.Lock()
	defer c.refusals.mu.Unlock()
	messages, c.refusals.messages = c.refusals.messages, nil
	return messages
}
