package watch

import (
	"bufio"
	"context"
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
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/kube"
)

const (
	// minWatchTimeout is client-go's. A watch is renewed after one to two of them, which also checks its rights again.
	minWatchTimeout = 5 * time.Minute
	// readBuffer is all that a follower keeps between events.
	readBuffer = 64
)

// follower lists and watches one object by name.
//
// It does a reflector's job because there can be thousands. A reflector takes three goroutines,
// each with the stack that its deepest call needed, and buffers as large as the largest event.
type follower struct {
	pool  *Pool
	watch *shared

	resource schema.GroupVersionResource
	version  string // the resource version from which to go on

	events  *bufio.Reader
	hangUp  func()
	opened  time.Time
	backoff wait.Backoff
	denial  kube.Denial
}

// step is one stage in a follower's life. It waits, works, and returns the next.
type step func(*follower, context.Context) step

// run gives each step a new goroutine, so that a follower always waits on the smallest stack.
func (f *follower) run(ctx context.Context, now step) {
	f.pool.running.Go(func() {
		if next := now(f, ctx); ctx.Err() == nil {
			f.run(ctx, next)
		} else {
			f.close()
			f.pool.outage.forget(f.watch)
		}
	})
}

// connect lists the object and opens a watch, once few enough others are doing so.
func (f *follower) connect(ctx context.Context) step {
	connecting := f.pool.live.location(f.watch.ref.Resource).connecting
	if connecting.Acquire(ctx, 1) != nil {
		return nil
	}
	defer connecting.Release(1)

	err := f.list(ctx)
	if ctx.Err() == nil && !f.denial.Doubt(err, f.pool.clock.Now()) {
		f.pool.record(ctx, f.watch, err)
	}
	if err != nil {
		return (*follower).pause
	}
	return f.open(ctx)
}

func (f *follower) request() *rest.Request {
	return f.pool.live.client.Get(f.resource, f.watch.ref.Namespace).
		Param("fieldSelector", fields.OneTermEqualSelector(metav1.ObjectNameField, f.watch.ref.Name).String())
}

// list publishes the object's present state. The read is a consistent one, so that a
// lagging API server cannot bring back a CA that was withdrawn.
func (f *follower) list(ctx context.Context) (err error) {
	if f.resource, err = f.pool.live.locate(ctx, f.watch.ref.Resource); err != nil {
		return err
	}
	var list struct {
		Metadata metav1.ListMeta  `json:"metadata"`
		Items    []map[string]any `json:"items"`
	}
	if err := kube.Read(ctx, f.request(), &list); apierrors.IsNotFound(err) {
		f.pool.live.rediscover(f.watch.ref.Resource)
		return kube.ErrNotServed
	} else if err != nil {
		return err
	}

	f.version = list.Metadata.ResourceVersion
	if len(list.Items) == 0 {
		f.pool.publish(f.watch, nil, notFound(f.watch.ref))
	} else {
		f.pool.publish(f.watch, reduce(f.watch.ref, list.Items[0]), nil)
	}
	return nil
}

func (f *follower) open(ctx context.Context) step {
	timeout := wait.Jitter(minWatchTimeout, 1)
	request := f.request().Param("watch", "true").Param("allowWatchBookmarks", "true").
		Param("resourceVersion", f.version).Param("timeoutSeconds", strconv.Itoa(int(timeout.Seconds())))
	f.opened = f.pool.clock.Now()
	body, cancel, err := open(ctx, timeout, func(ctx context.Context) (io.ReadCloser, error) {
		return f.pool.live.client.Stream(ctx, request)
	})
	if err != nil {
		return f.end(ctx, err)
	}
	f.events, f.hangUp = bufio.NewReaderSize(body, readBuffer), func() { cancel(); body.Close() }
	return (*follower).await
}

// await blocks until an event arrives, and handles it.
func (f *follower) await(ctx context.Context) step {
	if _, err := f.events.Peek(1); err != nil {
		return f.end(ctx, err)
	}
	if err := f.receive(); err != nil {
		return f.end(ctx, err)
	}
	return (*follower).await
}

func (f *follower) receive() error {
	line, err := f.events.ReadBytes('\n') // The API server ends each event with a newline.
	if err != nil {
		return errors.Wrap(err, "reading an event")
	}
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
		f.pool.publish(f.watch, reduce(f.watch.ref, event.Object), nil)
	case apiwatch.Deleted:
		f.pool.publish(f.watch, nil, notFound(f.watch.ref))
	case apiwatch.Bookmark:
	}
	f.version = object.GetResourceVersion()
	return nil
}

// end resumes a watch that has run its time. After any other end, the object is listed again.
func (f *follower) end(ctx context.Context, err error) step {
	f.close()
	lasted := f.pool.clock.Since(f.opened)
	if lasted > time.Minute {
		f.backoff = kube.Backoff()
	}
	if errors.Is(err, io.EOF) && lasted >= minWatchTimeout {
		return (*follower).open
	}
	klog.FromContext(ctx).V(4).Info("Watch ended", "source", f.watch.ref.String(), "err", err)
	return (*follower).pause
}

func (f *follower) pause(ctx context.Context) step {
	f.pool.outage.pause(ctx, f.watch, f.backoff.Step())
	return (*follower).connect
}

func (f *follower) close() {
	if f.hangUp != nil {
		f.hangUp()
	}
	f.events, f.hangUp = nil, nil
}
