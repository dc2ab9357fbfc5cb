// Package watch keeps in memory what the injector needs of the cluster. A Cache watches the targets of one kind. A Pool
// watches the single objects that sources read. A Mirror follows objects for a command that waits or watches.
//
// A change in a Cache or a Pool queues the affected targets for package reconcile.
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
	// discoveryPeriod is how often discovery is repeated for a resource that is not served, however many watches wait for that
	// resource.
	discoveryPeriod = 4 * time.Second
	// maxConnecting is the most watches of one resource that list and open at once, which is when a watch costs both ends
	// most. It cannot be much lower, since a consistent list may wait 100 ms for the API server's cache.
	maxConnecting = 64
)

// Live reads source objects from the API server.
type Live struct {
	client *kube.Client
	clock  clock.WithDelayedExecution

	mu        sync.Mutex
	locations map[*sources.Resource]*location
}

// location caches the discovery of one resource.
type location struct {
	connecting *semaphore.Weighted // bounds the watches that are listing or opening

	mu       sync.Mutex // held during discovery, so that concurrent callers share one request
	resource schema.GroupVersionResource
	err      error
	asked    time.Time
	stale    bool
}

// NewLive returns a reader without making a request.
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
			return snapshot{err: asRefusal(ref, err)}
		}
		return newSnapshot(ref, ref.Resource.ReduceSecret(secret), secret.ResourceVersion)
	}
	resource, err := l.locate(ctx, ref.Resource)
	if err != nil {
		return snapshot{err: asRefusal(ref, err)}
	}
	var content map[string]any
	if err := kube.Read(ctx, l.client.Get(resource, ref.Namespace).Name(ref.Name), &content); err != nil {
		return snapshot{err: asRefusal(ref, err)}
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
	if at.stale && l.clock.Since(at.asked) >= discoveryPeriod {
		asked := l.clock.Now()
		served, err := l.client.Discover(ctx, resource.GroupResource, resource.Versions...)
		if ctx.Err() != nil { // The answer is shared, so it must not be one caller's cancellation.
			return schema.GroupVersionResource{}, errors.WithStack(ctx.Err())
		}
		at.resource, at.err, at.asked, at.stale = served.GroupVersionResource, err, asked, err != nil
	}
	return at.resource, at.err
}

// rediscover makes the next locate repeat the discovery. Call it when a resource is no longer served at the cached version.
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

// asRefusal turns a failed read into a refusal if a person has to act. It wraps any other error.
func asRefusal(ref sources.Ref, err error) error {
	switch {
	case errors.Is(err, kube.ErrNotServed):
		return sources.Refuse(finding.SourceNotServed, "%s cannot be read: the API server does not serve %s at %s",
			ref, ref.Resource.GroupResource, strings.Join(ref.Resource.Versions, " or ")).
			WithFix("Install the resource's CRD or enable its API, or use another source")
	case apierrors.IsNotFound(err):
		return NotFound(ref)
	case apierrors.IsForbidden(err):
		return sources.Refuse(finding.SourceForbidden, "Reading %s is forbidden", ref).
			WithFix("Grant the injector get, list and watch on %s. For a Secret, use the chart's secretAccess", ref)
	}
	return errors.Wrapf(err, "reading %s", ref)
}

// NotFound returns the refusal for a source object that does not exist.
func NotFound(ref sources.Ref) error {
	return sources.Refuse(finding.SourceNotFound, "%s does not exist", ref).WithFix("Create %s, or correct the annotation", ref)
}
