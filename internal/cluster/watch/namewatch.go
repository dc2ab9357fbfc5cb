package watch

import (
	"bufio"
	"context"
	"io"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/pkg/sources"
)

const (
	// minWatchTimeout is the same as in client-go. A watch is renewed after one to two times this period, and each renewal
	// checks the injector's rights again.
	minWatchTimeout = 5 * time.Minute
	// readBuffer is the size of the only buffer that a nameWatch keeps between events.
	readBuffer = 64
)

// nameWatch lists and watches one object by name.
//
// It replaces client-go's reflector, because there can be thousands of followers. A reflector takes three goroutines, each
// with the stack that its deepest call needed, and buffers as large as the largest event.
type nameWatch struct {
	pool  *Pool
	watch *sourceWatch

	resource schema.GroupVersionResource
	version  string // the resource version from which to go on

	events     *bufio.Reader
	closeWatch func()
	opened     time.Time
	backoff    wait.Backoff
	// failures counts the attempts that have failed in a row. queue paces the next attempt, and is nil if no attempt has
	// failed.
	failures int
	queue    *retryQueue
}

// step is one state of a nameWatch. It waits, does its work, and returns the next state.
type step func(*nameWatch, context.Context) step

// run gives each step a new goroutine, so that a nameWatch always waits on the smallest stack.
func (f *nameWatch) run(ctx context.Context, now step) {
	f.pool.running.Go(func() {
		next := now(f, ctx)
		if ctx.Err() == nil {
			f.run(ctx, next)
		} else {
			f.close()
			f.pool.outage.forget(f.watch)
		}
	})
}

// connect lists the object and opens a watch. It first waits until few enough other followers are connecting.
func (f *nameWatch) connect(ctx context.Context) step {
	connecting := f.pool.live.location(f.watch.ref.Resource).connecting
	if connecting.Acquire(ctx, 1) != nil {
		return nil
	}
	defer connecting.Release(1)

	return f.attempt(ctx)
}

// attempt lists the object and opens a watch.
func (f *nameWatch) attempt(ctx context.Context) step {
	sent := f.pool.clock.Now()
	result, err := f.list(ctx)
	if ctx.Err() != nil {
		return nil
	}
	if err == nil {
		f.pool.publishList(ctx, f.watch, result, sent)
		return f.open(ctx)
	}

	explained := asRefusal(f.watch.ref, err)
	f.pool.publishList(ctx, f.watch, snapshot{err: explained}, sent)
	if sources.AsRefusal(explained) == nil {
		f.pool.outage.failed(ctx, f.watch, explained)
	} else {
		f.pool.outage.answered(ctx, f.watch) // The object's targets report the refusal.
	}
	return f.failed(err)
}

// failed returns the step that follows a failed attempt. It picks the retry queue, and honours the API server's Retry-After.
func (f *nameWatch) failed(err error) step {
	f.failures++
	switch {
	case errors.Is(err, kube.ErrNotServed): // Discovery is shared by all watches, and has its own rate limit.
		f.leaveQueue(nil)
	case apierrors.IsForbidden(err):
		f.leaveQueue(&f.pool.forbidden)
	default:
		f.leaveQueue(&f.pool.unavailable)
	}
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return func(f *nameWatch, ctx context.Context) step { return f.retry(ctx, time.Duration(seconds)*time.Second) }
}

// leaveQueue moves the nameWatch to another retry queue, or to none. It tells the previous queue, since the failure may be
// over for the other followers in that queue too.
func (f *nameWatch) leaveQueue(next *retryQueue) {
	if f.queue != nil && f.queue != next {
		f.queue.recovered()
	}
	f.queue = next
}

func (f *nameWatch) request() *rest.Request {
	return ByName(f.pool.live.client.Get(f.resource, f.watch.ref.Namespace), f.watch.ref.Name)
}

// list returns the object's current state. The read is consistent, so a lagging API server cannot bring back a CA that was
// withdrawn.
func (f *nameWatch) list(ctx context.Context) (_ snapshot, err error) {
	f.resource, err = f.pool.live.locate(ctx, f.watch.ref.Resource)
	if err != nil {
		return snapshot{}, err
	}
	var list struct {
		Metadata metav1.ListMeta  `json:"metadata"`
		Items    []map[string]any `json:"items"`
	}
	if err := kube.Read(ctx, f.request().MaxRetries(0), &list); apierrors.IsNotFound(err) {
		f.pool.live.rediscover(f.watch.ref.Resource)
		return snapshot{}, kube.ErrNotServed
	} else if err != nil {
		return snapshot{}, err
	}

	f.version = list.Metadata.ResourceVersion
	if len(list.Items) == 0 {
		return snapshot{err: NotFound(f.watch.ref)}, nil
	}
	return reduce(f.watch.ref, list.Items[0]), nil
}

func (f *nameWatch) open(ctx context.Context) step {
	timeout := wait.Jitter(minWatchTimeout, 1)
	request := asWatch(f.request(), f.version, timeout)
	f.opened = f.pool.clock.Now()
	body, cancel, err := open(ctx, timeout, func(ctx context.Context) (io.ReadCloser, error) {
		return f.pool.live.client.Stream(ctx, request)
	})
	if err != nil {
		if ctx.Err() == nil {
			f.pool.outage.failed(ctx, f.watch, err) // Meanwhile each attempt's list keeps the object up to date.
		}
		return f.failed(err)
	}
	f.failures = 0
	f.leaveQueue(nil)
	f.pool.outage.answered(ctx, f.watch)
	f.pool.locked(ctx, func() { f.watch.disconnect = cancel })
	f.events, f.closeWatch = bufio.NewReaderSize(body, readBuffer), func() { cancel(); body.Close() }
	return (*nameWatch).await
}

// await blocks until an event arrives, and handles it.
func (f *nameWatch) await(ctx context.Context) step {
	if _, err := f.events.Peek(1); err != nil {
		return f.end(ctx, err)
	}
	if err := f.receive(ctx); err != nil {
		return f.end(ctx, err)
	}
	return (*nameWatch).await
}

func (f *nameWatch) receive(ctx context.Context) error {
	eventType, object, err := readEvent(f.events)
	if err != nil {
		return err
	}
	if eventType == apiwatch.Deleted {
		f.pool.publishEvent(ctx, f.watch, snapshot{err: NotFound(f.watch.ref)})
	} else if eventType != apiwatch.Bookmark {
		f.pool.publishEvent(ctx, f.watch, reduce(f.watch.ref, object.Object))
	}
	f.version = object.GetResourceVersion()
	return nil
}

// end returns the step that follows the end of a watch. A watch that timed out is resumed. After any other end, the object
// is listed again.
func (f *nameWatch) end(ctx context.Context, err error) step {
	f.close()
	lasted := f.pool.clock.Since(f.opened)
	if lasted > time.Minute {
		f.backoff = kube.Backoff()
	}
	if errors.Is(err, io.EOF) && lasted >= minWatchTimeout {
		return (*nameWatch).open
	}
	klog.FromContext(ctx).V(4).Info("Watch ended", "source", f.watch.ref.String(), "err", err)
	return func(f *nameWatch, ctx context.Context) step { return f.retry(ctx, 0) }
}

// retry waits for the backoff, or for atLeast if that is longer. It then waits for the nameWatch's turn in its retry queue.
func (f *nameWatch) retry(ctx context.Context, atLeast time.Duration) step {
	kube.Sleep(ctx, f.pool.clock, max(f.backoff.Step(), atLeast))
	if f.queue != nil && f.queue.wait(ctx, f.failures) {
		// A paced retry skips the limit on connecting followers. Such retries are few, and if they hang they must not block
		// the followers that are connecting.
		return (*nameWatch).attempt
	}
	return (*nameWatch).connect
}

func (f *nameWatch) close() {
	if f.closeWatch != nil {
		f.closeWatch()
	}
	f.events, f.closeWatch = nil, nil
}
