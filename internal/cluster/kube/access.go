package kube

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var accessReviews = schema.GroupVersionResource{Group: "authorization.k8s.io", Version: "v1", Resource: "selfsubjectaccessreviews"}

// Right is a verb on a resource, in one namespace or all, or else on a path such as /metrics.
type Right struct {
	Verb        string `json:"verb"`
	Group       string `json:"group,omitempty"`
	Resource    string `json:"resource,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Path        string `json:"path,omitempty"`
}

// Allowed asks whether the client has a right. Asking first keeps denied requests out of the cluster's audit log.
func (c *Client) Allowed(ctx context.Context, right Right) (bool, error) {
	attributes := "resourceAttributes"
	if right.Path != "" {
		attributes = "nonResourceAttributes"
	}
	question, err := json.Marshal(map[string]map[string]Right{"spec": {attributes: right}})
	if err != nil {
		return false, errors.WithStack(err)
	}
	var review struct {
		Status struct {
			Allowed bool `json:"allowed"`
		} `json:"status"`
	}
	err = Read(ctx, c.Create(accessReviews, question), &review)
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
