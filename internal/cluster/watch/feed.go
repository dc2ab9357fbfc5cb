package watch

import (
	"context"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/workqueue"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/pkg/sources"
)

const (
	// feedReaders bounds a feed's reads at once, and feedPause is how long each rests after a failure.
	feedReaders = 16
	feedPause   = time.Second
	// pollPeriod is how often all the objects are read while the watch cannot be opened.
	pollPeriod = 30 * time.Second
)

// feed serves many objects with one watch of their resource's metadata, and reads an object when its version changes.
// Of an event it looks at the name and the version alone, and keeps nothing: even an annotation can hold a Secret's data.
type feed struct {
	*group
	// namespace is empty for the whole cluster.
	namespace string
	cancel    context.CancelFunc
	// due holds the objects to read. Each is read by one goroutine at a time, so an older read cannot overtake a newer.
	due workqueue.TypedDelayingInterface[*sourceWatch]
	// hangUp ends the open watch. It is nil while there is none. The Pool's lock guards it.
	hangUp context.CancelFunc
	opened time.Time
}

// startFeed is called with the Pool's lock held.
func startFeed(ctx context.Context, g *group, namespace string) *feed {
	f := &feed{group: g, namespace: namespace, due: workqueue.NewTypedDelayingQueue[*sourceWatch]()}
	ctx, f.cancel = context.WithCancel(ctx)
	g.pool.running.Go(func() {
		defer f.due.ShutDown()
		f.run(ctx)
	})
	for range feedReaders {
		g.pool.running.Go(func() {
			for watch, over := f.due.Get(); !over; watch, over = f.due.Get() {
				f.read(ctx, watch)
				f.due.Done(watch)
			}
		})
	}
	return f
}

// add has an object read. Before the watch is open that would be in vain, since opening it reads them all. The lock must be held.
func (f *feed) add(watch *sourceWatch) {
	if watch.lagging = true; f.hangUp != nil {
		f.due.Add(watch)
	}
}

// disconnect has every object read again, unless that has just been done. The lock must be held.
func (f *feed) disconnect() {
	if f.hangUp != nil && f.pool.clock.Since(f.opened) > recentList {
		f.hangUp()
	}
}

// each calls visit under the lock for each of the feed's objects, unless ctx has ended.
func (f *feed) each(ctx context.Context, visit func(*sourceWatch)) {
	f.pool.locked(ctx, func() {
		for ref, watch := range f.pool.watches {
			if ref.Resource == f.resource && f.feedFor(ref) == f {
				visit(watch)
			}
		}
	})
}

func (f *feed) run(ctx context.Context) {
	outage := &sourceWatch{ref: sources.Ref{Resource: f.resource, Namespace: f.namespace}}
	defer f.pool.outage.forget(outage)
	var denial kube.Denial
	var polled time.Time
	for backoff := kube.Backoff(); ctx.Err() == nil; {
		started := f.pool.clock.Now()
		connected, err := f.follow(ctx, func() { f.pool.outage.answered(ctx, outage) })
		f.pool.locked(ctx, func() { f.hangUp = nil })
		switch inGracePeriod := denial.InGracePeriod(err, f.pool.clock.Now()); {
		case ctx.Err() != nil:
			return
		case apierrors.IsForbidden(err) && !inGracePeriod:
			f.pool.locked(ctx, func() { f.withdraw(f) })
			return
		case connected:
			f.each(ctx, func(watch *sourceWatch) { watch.lagging = true })
		default: // Meanwhile reads keep the objects up to date, or show that they cannot be had.
			f.pool.outage.failed(ctx, outage, err)
			poll := f.pool.clock.Since(polled) >= pollPeriod
			if poll {
				polled = f.pool.clock.Now()
			}
			f.each(ctx, func(watch *sourceWatch) {
				if poll || errors.Is(watch.err, ErrPending) {
					f.due.Add(watch)
				}
			})
		}
		if f.pool.clock.Since(started) > time.Minute {
			backoff = kube.Backoff()
		}
		seconds, _ := apierrors.SuggestsClientDelay(err)
		kube.Sleep(ctx, f.pool.clock, max(backoff.Step(), time.Duration(seconds)*time.Second))
	}
}

// follow watches from now on, and renews the watch whenever it has run its time. It returns at any other end.
func (f *feed) follow(ctx context.Context, answered func()) (connected bool, _ error) {
	ctx, hangUp := context.WithCancel(kube.WithoutBodyLogs(ctx))
	defer hangUp()
	objects, version, err := f.present(ctx)
	for err == nil {
		timeout, opened := wait.Jitter(minWatchTimeout, 1), f.pool.clock.Now()
		options := metav1.ListOptions{
			FieldSelector: f.selector(), ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(timeout.Seconds())),
		}
		stream, cancel, openErr := open(ctx, timeout,
			func(ctx context.Context) (apiwatch.Interface, error) { return objects.Watch(ctx, options) })
		if openErr != nil {
			return false, openErr
		}
		if !connected {
			connected = true
			answered()
			f.pool.locked(ctx, func() { f.hangUp, f.opened = hangUp, opened })
			f.each(ctx, f.add)
		}
		version, err = f.receive(ctx, stream, version)
		stream.Stop()
		cancel()
		if err == nil && f.pool.clock.Since(opened) < minWatchTimeout {
			err = errors.New("the watch ended early")
		}
	}
	return connected, err
}

// present returns a client for the metadata, and the resource's present version. That takes a list of one item.
func (f *feed) present(ctx context.Context) (metadata.ResourceInterface, string, error) {
	live := f.pool.live
	resource, err := live.locate(ctx, f.resource)
	if err != nil {
		return nil, "", err
	}
	client, err := metadata.NewForConfigAndClient(live.client.Config, live.client.HTTP)
	if err != nil {
		return nil, "", errors.WithStack(err)
	}
	ctx, cancel := kube.RequestContext(ctx, kube.ReadTimeout)
	defer cancel()
	objects := client.Resource(resource).Namespace(f.namespace)
	list, err := objects.List(ctx, metav1.ListOptions{FieldSelector: f.selector(), Limit: 1})
	if err != nil {
		if apierrors.IsNotFound(err) {
			live.rediscover(f.resource)
		}
		return nil, "", errors.WithStack(err)
	}
	return objects, list.ResourceVersion, nil
}

// selector keeps the namespaces that are out of scope from being received at all.
func (f *feed) selector() string {
	var terms []fields.Selector
	for _, ignored := range f.pool.limits.Ignored {
		terms = append(terms, fields.OneTermNotEqualSelector("metadata.namespace", ignored))
	}
	return fields.AndSelectors(terms...).String()
}

// receive handles events until the watch ends, and returns the version from which to go on.
func (f *feed) receive(ctx context.Context, stream apiwatch.Interface, version string) (string, error) {
	for event := range stream.ResultChan() {
		object, isMetadata := event.Object.(*metav1.PartialObjectMetadata)
		if !isMetadata {
			return "", errors.WithStack(apierrors.FromObject(event.Object))
		}
		version = object.ResourceVersion
		f.pool.locked(ctx, func() {
			watch := f.pool.watches[sources.Ref{Resource: f.resource, Namespace: object.Namespace, Name: object.Name}]
			if watch != nil && (watch.version != version || event.Type == apiwatch.Deleted) {
				f.add(watch)
			}
		})
	}
	return version, errors.WithStack(ctx.Err())
}

// read is a consistent one, so that a lagging API server cannot bring back a CA that was withdrawn.
func (f *feed) read(ctx context.Context, watch *sourceWatch) {
	p, held := f.pool, false
	if p.locked(ctx, func() { held = p.watches[watch.ref] == watch }); !held {
		return
	}
	sent := p.clock.Now()
	result := p.live.read(ctx, watch.ref)
	p.publishList(ctx, watch, result, sent)
	if result.err == nil || sources.ReasonOf(result.err) == finding.SourceNotFound {
		return
	}
	p.locked(ctx, func() {
		if _, err := watch.result(p.clock.Now()); sources.ReasonOf(err) == finding.SourceForbidden { // So it has lasted.
			f.withdraw(f)
		}
	})
	if kube.Sleep(ctx, p.clock, feedPause) {
		f.due.AddAfter(watch, feedPause)
	}
}
