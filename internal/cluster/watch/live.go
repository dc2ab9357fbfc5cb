// Package watch keeps what is needed of the cluster in memory: a Pool watches the single objects
// that sources read, and a Cache watches the objects of a kind of target.
package watch

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/pkg/sources"
)

const (
	// probePeriod is how often a resource that is not served is looked for, however many watches wait for it.
	probePeriod = 4 * time.Second
	// maxConnecting bounds the watches of one resource that list and open at once, which is when they cost
	// most at both ends. It cannot be much lower: a consistent list may wait 100 ms for the server's cache.
	maxConnecting = 64
)

// Live reads source objects from the API server.
type Live struct {
	client *kube.Client
	clock  clock.WithDelayedExecution

	mu        sync.Mutex
	locations map[*sources.Resource]*location
}

// location is the latest answer to where a resource is served.
type location struct {
	connecting *semaphore.Weighted // bounds the watches that are listing or opening

	mu       sync.Mutex // held while asking, so that one request answers all who wait
	resource schema.GroupVersionResource
	err      error
	asked    time.Time
	stale    bool
}

// NewLive makes no request.
func NewLive(client *kube.Client, clock clock.WithDelayedExecution) *Live {
	return &Live{client: client, clock: clock, locations: map[*sources.Resource]*location{}}
}

// snapshot is the result of reading an object.
type snapshot struct {
	object *sources.Object
	// version is the object's resource version.
	version string
	err     error
}

func (l *Live) read(ctx context.Context, ref sources.Ref) snapshot {
	if ref.Resource.ReduceSecret != nil {
		secret, err := kube.Get[corev1.Secret](ctx, l.client, ref.Namespace, ref.Name)
		if err != nil {
			return snapshot{err: explain(ref, err)}
		}
		return newSnapshot(ref, ref.Resource.ReduceSecret(secret), secret.ResourceVersion)
	}
	resource, err := l.locate(ctx, ref.Resource)
	if err != nil {
		return snapshot{err: explain(ref, err)}
	}
	var content map[string]any
	if err := kube.Read(ctx, l.client.Get(resource, ref.Namespace).Name(ref.Name), &content); err != nil {
		return snapshot{err: explain(ref, err)}
	}
	return reduce(ref, content)
}

func (l *Live) location(resource *sources.Resource) *location {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.locations[resource] == nil {
		l.locations[resource] = &location{connecting: semaphore.NewWeighted(maxConnecting), stale: true}
	}
	return l.locations[resource]
}

// locate returns the version at which to read a resource.
func (l *Live) locate(ctx context.Context, resource *sources.Resource) (schema.GroupVersionResource, error) {
	if resource.Group == "" {
		return resource.WithVersion("v1"), nil
	}
	at := l.location(resource)
	at.mu.Lock()
	defer at.mu.Unlock()
	if at.stale && l.clock.Since(at.asked) >= probePeriod {
		asked := l.clock.Now()
		served, err := l.client.Discover(ctx, resource.GroupResource, resource.Versions...)
		if ctx.Err() != nil { // The answer is shared, so it must not be one caller's cancellation.
			return schema.GroupVersionResource{}, errors.WithStack(ctx.Err())
		}
		at.resource, at.err, at.asked, at.stale = served.GroupVersionResource, err, asked, err != nil
	}
	return at.resource, at.err
}

// rediscover makes locate ask again, after a resource was not where it had been.
func (l *Live) rediscover(resource *sources.Resource) {
	at := l.location(resource)
	at.mu.Lock()
	defer at.mu.Unlock()
	at.stale = true
}

func reduce(ref sources.Ref, content map[string]any) snapshot {
	whole := &unstructured.Unstructured{Object: content}
	return newSnapshot(ref, ref.Resource.Reduce(whole), whole.GetResourceVersion())
}

func newSnapshot(ref sources.Ref, object sources.Object, version string) snapshot {
	object.Ref = ref
	return snapshot{object: &object, version: version}
}

// explain turns the failures that need a person into refusals.
func explain(ref sources.Ref, err error) error {
	switch {
	case errors.Is(err, kube.ErrNotServed):
		return sources.Refuse(finding.SourceNotServed, "%s cannot be read: the API server does not serve %s at %s",
			ref, ref.Resource.GroupResource, strings.Join(ref.Resource.Versions, " or ")).
			WithFix("Install its CRD or enable its API, or use another source")
	case apierrors.IsNotFound(err):
		return NotFound(ref)
	case apierrors.IsForbidden(err):
		return sources.Refuse(finding.SourceForbidden, "Reading %s is forbidden", ref).
			WithFix("Grant get, list and watch on it; for a Secret, the chart's secretAccess does that")
	}
	return errors.Wrapf(err, "reading %s", ref)
}

// NotFound returns the finding on a source object that does not exist.
func NotFound(ref sources.Ref) error {
	return sources.Refuse(finding.SourceNotFound, "%s does not exist", ref).WithFix("Create it, or correct the annotation")
}
