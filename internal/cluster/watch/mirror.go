package watch

import (
	"bufio"
	"context"
	"io"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Listing is a collection's items at one resource version.
type Listing[T any] struct {
	Items   map[types.NamespacedName]T
	Version string
}

// Mirror serves a command that looks at the same objects repeatedly. It reads the objects once, and then follows them with a
// watch. It reads them again if the watch has ended. So without the right to watch, it reads them for each View.
type Mirror[T any] struct {
	Client *kube.Client
	// Read returns the objects as they are now.
	Read func(context.Context) (Listing[T], error)
	// Request selects the same objects for a watch. It is nil if the objects are not to be watched, and returns nil if they
	// cannot be watched now.
	Request func(context.Context) *rest.Request
	// Single is true for a mirror of one object. The read of a single object gives no resource version to watch from.
	Single bool
	// Reduce returns false for an object that the mirror should drop.
	Reduce func(*unstructured.Unstructured) (T, bool)
	// Changed, if set, receives a value after each event, unless the channel is full.
	Changed chan<- struct{}

	forbidden bool
	watch     *mirrorWatch[T]
}

// MirrorOf returns a mirror that keeps whole the objects that a request lists. Use it only for a few objects.
func MirrorOf[T any, P kube.Object[T]](c *kube.Client, request func() *rest.Request) *Mirror[T] {
	return &Mirror[T]{
		Client:  c,
		Request: func(context.Context) *rest.Request { return request() },
		Read: func(ctx context.Context) (Listing[T], error) {
			var list struct {
				Metadata metav1.ListMeta `json:"metadata"`
				Items    []T             `json:"items"`
			}
			err := kube.Read(ctx, request(), &list)
			found := Listing[T]{Items: map[types.NamespacedName]T{}, Version: list.Metadata.ResourceVersion}
			for _, item := range list.Items {
				found.Items[client.ObjectKeyFromObject(P(&item))] = item
			}
			return found, err
		},
		Reduce: func(object *unstructured.Unstructured) (item T, ok bool) {
			err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &item)
			return item, err == nil
		},
	}
}

// mirrorWatch holds the items as one watch has updated them.
type mirrorWatch[T any] struct {
	stop func()

	mu        sync.Mutex
	items     map[types.NamespacedName]T
	delivered []T
	ended     bool
}

// View is a snapshot of a Mirror's objects.
type View[T any] struct {
	Items map[types.NamespacedName]T
	// Delivered has every version that the watch has delivered since the previous view, however briefly that version
	// existed.
	Delivered []T
	// Before has the items of the previous view, if the objects have just been read again. Any versions in between were
	// missed. It is nil otherwise.
	Before map[types.NamespacedName]T
	// Watched is true if a watch is open.
	Watched bool
}

// View returns the current objects. It is not safe for concurrent use. A watch that View opens lasts until ctx ends, or Stop
// is called.
func (m *Mirror[T]) View(ctx context.Context) (View[T], error) {
	last := m.watch.view()
	if last.Watched {
		return last, nil
	}
	var events io.ReadCloser
	next := &mirrorWatch[T]{stop: func() {}}
	if m.Single { // Open the watch before the read, so that no change falls between them.
		events, next.stop = m.open(ctx, "")
	}
	read, err := m.Read(ctx)
	if err != nil {
		next.stop()
		return View[T]{}, err
	}
	if !m.Single {
		events, next.stop = m.open(ctx, read.Version)
	}
	next.items, next.ended, m.watch = maps.Clone(read.Items), events == nil, next
	if events != nil {
		go m.follow(next, events)
	}
	return View[T]{Items: read.Items, Delivered: last.Delivered, Before: last.Items, Watched: events != nil}, nil
}

func (f *mirrorWatch[T]) view() View[T] {
	if f == nil {
		return View[T]{}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	view := View[T]{Items: maps.Clone(f.items), Delivered: f.delivered, Watched: !f.ended}
	f.delivered = nil
	return view
}

// open opens a watch. It returns a nil stream if the mirror does not watch, or the watch cannot be opened.
func (m *Mirror[T]) open(ctx context.Context, version string) (events io.ReadCloser, stop func()) {
	var request *rest.Request
	if m.Request != nil && !m.forbidden {
		request = m.Request(ctx)
	}
	if request == nil {
		return nil, func() {}
	}
	timeout := wait.Jitter(minWatchTimeout, 1)
	events, cancel, err := open(ctx, timeout, func(ctx context.Context) (io.ReadCloser, error) {
		return m.Client.Stream(ctx, asWatch(request, version, timeout))
	})
	m.forbidden = apierrors.IsForbidden(err)
	if err != nil {
		return nil, cancel
	}
	return events, func() { cancel(); events.Close() }
}

// asWatch turns a list request into a watch request.
func asWatch(request *rest.Request, version string, timeout time.Duration) *rest.Request {
	return request.Param("watch", "true").Param("allowWatchBookmarks", "true").
		Param("resourceVersion", version).Param("timeoutSeconds", strconv.Itoa(int(timeout.Seconds())))
}

// event is one line of a watch's response.
type event struct {
	Type   apiwatch.EventType `json:"type"`
	Object map[string]any     `json:"object"`
}

// readEvent reads the next event of a watch. It returns an ERROR event as an error.
func readEvent(events *bufio.Reader) (apiwatch.EventType, *unstructured.Unstructured, error) {
	line, err := events.ReadBytes('\n') // The API server ends each event with a newline.
	if err != nil {
		return "", nil, errors.Wrap(err, "reading an event")
	}
	var e event
	if err := kube.Decode(line, &e); err != nil {
		return "", nil, err
	}
	object := &unstructured.Unstructured{Object: e.Object}
	if e.Type == apiwatch.Error {
		return "", nil, errors.WithStack(apierrors.FromObject(object))
	}
	return e.Type, object, nil
}

func (m *Mirror[T]) follow(f *mirrorWatch[T], stream io.Reader) {
	defer f.end()
	for events := bufio.NewReader(stream); ; {
		eventType, object, err := readEvent(events)
		if err != nil {
			return
		}
		if eventType == apiwatch.Bookmark {
			continue
		}
		key := client.ObjectKeyFromObject(object)
		item, wanted := m.Reduce(object)
		f.mu.Lock()
		delete(f.items, key)
		if wanted && eventType != apiwatch.Deleted {
			f.items[key], f.delivered = item, append(f.delivered, item)
		}
		f.mu.Unlock()
		select {
		case m.Changed <- struct{}{}:
		default:
		}
	}
}

func (f *mirrorWatch[T]) end() {
	f.stop()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended = true
}

// Stop ends the watch, so that the next view is read afresh.
func (m *Mirror[T]) Stop() {
	if m.watch != nil {
		m.watch.end()
	}
}

// ByName narrows a list or watch request to the object with the given name.
func ByName(request *rest.Request, name string) *rest.Request {
	return request.Param("fieldSelector", fields.OneTermEqualSelector(metav1.ObjectNameField, name).String())
}

// SourceResult is an object that a source reads, or the refusal that says why the object cannot be read.
type SourceResult struct {
	Object *sources.Object
	Err    error
}

// Mirror returns a mirror of one source object. It has no item once the object has been deleted.
func (l *Live) Mirror(ref sources.Ref) *Mirror[SourceResult] {
	return &Mirror[SourceResult]{
		Client: l.client,
		Single: true,
		Read: func(ctx context.Context) (Listing[SourceResult], error) {
			s := l.read(ctx, ref)
			if s.err != nil && sources.AsRefusal(s.err) == nil {
				return Listing[SourceResult]{}, s.err
			}
			key := types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
			return Listing[SourceResult]{Items: map[types.NamespacedName]SourceResult{key: {s.object, s.err}}}, nil
		},
		Request: func(ctx context.Context) *rest.Request {
			resource, err := l.locate(ctx, ref.Resource)
			if err != nil {
				return nil
			}
			return ByName(l.client.Get(resource, ref.Namespace), ref.Name)
		},
		Reduce: func(object *unstructured.Unstructured) (SourceResult, bool) {
			return SourceResult{Object: reduce(ref, object.Object).object}, true
		},
	}
}
