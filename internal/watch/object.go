package watch

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"strconv"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/pkg/sources"
)

const (
	// minWatchTimeout is client-go's. A watch is renewed after one to two of them, which also checks its rights again.
	minWatchTimeout = 5 * time.Minute
	// readBuffer is all that a watch keeps between events.
	readBuffer = 256
)

// follower lists and watches one object by name.
//
// It does a reflector's job because there can be thousands: a reflector takes three goroutines and
// keeps buffers as large as the largest event, private key included. This takes one, and keeps none.
type follower struct {
	live *Live
	ref  sources.Ref
	// publish receives each state of the object: the object, or why there is none.
	publish func(*sources.Object, error)

	resource schema.GroupVersionResource
	version  string // the resource version from which to go on
}

func (f *follower) request() *rest.Request {
	return f.live.client.Get(f.resource, f.ref.Namespace).
		Param("fieldSelector", fields.OneTermEqualSelector(metav1.ObjectNameField, f.ref.Name).String())
}

// list publishes the object's present state. The read is a consistent one, so that a
// lagging API server cannot bring back a CA that was withdrawn.
func (f *follower) list(ctx context.Context) (err error) {
	if f.resource, err = f.live.locate(ctx, f.ref.Resource); err != nil {
		return err
	}
	var list struct {
		Metadata metav1.ListMeta  `json:"metadata"`
		Items    []map[string]any `json:"items"`
	}
	if err := kube.Read(ctx, f.request(), &list); apierrors.IsNotFound(err) {
		f.live.doubt(f.ref.Resource)
		return kube.ErrNotServed
	} else if err != nil {
		return err
	}

	f.version = list.Metadata.ResourceVersion
	if len(list.Items) == 0 {
		f.publish(nil, notFound(f.ref))
	} else {
		f.publish(reduce(f.ref, list.Items[0]), nil)
	}
	return nil
}

// watch publishes changes. It returns nil if the watch ran its time and can be resumed.
func (f *follower) watch(ctx context.Context) error {
	started, timeout := time.Now(), wait.Jitter(minWatchTimeout, 1)
	request := f.request().Param("watch", "true").Param("allowWatchBookmarks", "true").
		Param("resourceVersion", f.version).Param("timeoutSeconds", strconv.Itoa(int(timeout.Seconds())))
	body, cancel, err := open(ctx, timeout, request.Stream)
	if err != nil {
		return err
	}
	defer cancel()
	defer body.Close()

	// The API server ends each event with a newline.
	events := bufio.NewReaderSize(body, readBuffer)
	for {
		line, err := events.ReadBytes('\n')
		if errors.Is(err, io.EOF) && time.Since(started) >= minWatchTimeout {
			return nil
		} else if err != nil {
			return errors.Wrap(err, "reading the watch")
		}
		if err := f.handle(line); err != nil {
			return err
		}
	}
}

func (f *follower) handle(line json.RawMessage) error {
	var event struct {
		Type   apiwatch.EventType `json:"type"`
		Object map[string]any     `json:"object"`
	}
	if err := kube.Decode(line, &event); err != nil {
		return err
	}
	object := &unstructured.Unstructured{Object: event.Object}
	switch event.Type {
	case apiwatch.Error:
		return errors.WithStack(apierrors.FromObject(object))
	case apiwatch.Added, apiwatch.Modified:
		f.publish(reduce(f.ref, event.Object), nil)
	case apiwatch.Deleted:
		f.publish(nil, notFound(f.ref))
	case apiwatch.Bookmark:
	}
	f.version = object.GetResourceVersion()
	return nil
}

// open starts a watch that the server was asked to end after timeout. It gives up on a server
// that does not answer, or does not end the watch. The caller must cancel once it is done.
func open[T any](ctx context.Context, timeout time.Duration, start func(context.Context) (T, error)) (T, context.CancelFunc, error) {
	ctx, cancel := kube.RequestContext(ctx, timeout+kube.ReadTimeout)
	unanswered := time.AfterFunc(kube.ReadTimeout, cancel)
	defer unanswered.Stop()

	stream, err := start(ctx)
	if err != nil {
		cancel()
	}
	return stream, cancel, errors.Wrap(err, "opening a watch")
}
