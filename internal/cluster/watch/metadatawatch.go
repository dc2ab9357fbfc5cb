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
	// metadataWatchReaders is the most objects that a metadataWatch reads at once. readRetryPause is how long a reader waits
	// after a failed read.
	metadataWatchReaders = 16
	readRetryPause       = time.Second
	// pollPeriod is how often all the objects are read while the watch cannot be opened.
	pollPeriod = 30 * time.Second
)

// metadataWatch tracks many source objects with a single watch of their resource's metadata, and reads an object when its version
// changes. It uses only the name and the version in an event, and keeps nothing else, because even an annotation can hold a
// Secret's data.
type metadataWatch struct {
	*resourceGroup
	// namespace is empty for the whole cluster.
	namespace string
	cancel    context.CancelFunc
	// due holds the objects to read. Only one goroutine at a time reads an object, so an older read cannot overtake a newer
	// read.
	due workqueue.TypedDelayingInterface[*sourceWatch]
	// closeWatch ends the open watch. It is nil while no watch is open. The Pool's lock guards it.
	closeWatch context.CancelFunc
	opened     time.Time
}

// startMetadataWatch starts a metadataWatch for a namespace, or for the whole cluster. The Pool's lock must be held.
func startMetadataWatch(ctx context.Context, g *resourceGroup, namespace string) *metadataWatch {
	f := &metadataWatch{resourceGroup: g, namespace: namespace, due: workqueue.NewTypedDelayingQueue[*sourceWatch]()}
	ctx, f.cancel = context.WithCancel(ctx)
	g.pool.running.Go(func() {
		defer f.due.ShutDown()
		f.run(ctx)
	})
	for range metadataWatchReaders {
		g.pool.running.Go(func() {
			for watch, over := f.due.Get(); !over; watch, over = f.due.Get() {
				f.read(ctx, watch)
				f.due.Done(watch)
			}
		})
	}
	return f
}

// add queues an object to be read. While the watch is not open, it only marks the object as lagging, since opening the watch
// reads every object. The Pool's lock must be held.
func (f *metadataWatch) add(watch *sourceWatch) {
	watch.lagging = true
	if f.closeWatch != nil {
		f.due.Add(watch)
	}
}

// disconnect ends the watch, so that every object is read again. It does nothing if the watch has just been opened. The
// Pool's lock must be held.
func (f *metadataWatch) disconnect() {
	if f.closeWatch != nil && f.pool.clock.Since(f.opened) > recentList {
		f.closeWatch()
	}
}

// each calls visit under the Pool's lock for each of the metadataWatch's objects, unless ctx has ended.
func (f *metadataWatch) each(ctx context.Context, visit func(*sourceWatch)) {
	f.pool.locked(ctx, func() {
		for ref, watch := range f.pool.watches {
			if ref.Resource == f.resource && f.metadataWatchFor(ref) == f {
				visit(watch)
			}
		}
	})
}

func (f *metadataWatch) run(ctx context.Context) {
	outage := &sourceWatch{ref: sources.Ref{Resource: f.resource, Namespace: f.namespace}}
	defer f.pool.outage.forget(outage)
	var denial kube.Denial
	var polled time.Time
	for backoff := kube.Backoff(); ctx.Err() == nil; {
		started := f.pool.clock.Now()
		connected, err := f.follow(ctx, func() { f.pool.outage.answered(ctx, outage) })
		f.pool.locked(ctx, func() { f.closeWatch = nil })
		switch inGracePeriod := denial.InGracePeriod(err, f.pool.clock.Now()); {
		case ctx.Err() != nil:
			return
		case apierrors.IsForbidden(err) && !inGracePeriod:
			f.pool.locked(ctx, func() { f.dropForbidden(f) })
			return
		case connected:
			f.each(ctx, func(watch *sourceWatch) { watch.lagging = true })
		default: // The watch cannot be opened, so poll the objects.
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

// follow watches from the current resource version, and renews the watch each time that it times out. It returns when the
// watch ends for any other reason.
func (f *metadataWatch) follow(ctx context.Context, answered func()) (connected bool, _ error) {
	ctx, hangUp := context.WithCancel(kube.WithoutBodyLogs(ctx))
	defer hangUp()
	objects, version, err := f.currentVersion(ctx)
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
			f.pool.locked(ctx, func() { f.closeWatch, f.opened = hangUp, opened })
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

// currentVersion returns a metadata client for the resource, and the current resource version. It gets the version from a list of
// one item.
func (f *metadataWatch) currentVersion(ctx context.Context) (metadata.ResourceInterface, string, error) {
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

// selector returns the field selector that keeps the objects of ignored namespaces out of the watch.
func (f *metadataWatch) selector() string {
	var terms []fields.Selector
	for _, ignored := range f.pool.limits.Ignored {
		terms = append(terms, fields.OneTermNotEqualSelector("metadata.namespace", ignored))
	}
	return fields.AndSelectors(terms...).String()
}

// receive handles events until the watch ends, and returns the resource version from which to resume.
func (f *metadataWatch) receive(ctx context.Context, stream apiwatch.Interface, version string) (string, error) {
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

// read reads an object and publishes it. The read is consistent, so a lagging API server cannot bring back a CA that was
// withdrawn.
func (f *metadataWatch) read(ctx context.Context, watch *sourceWatch) {
	p, held := f.pool, false
	p.locked(ctx, func() { held = p.watches[watch.ref] == watch })
	if !held {
		return
	}
	sent := p.clock.Now()
	result := p.live.read(ctx, watch.ref)
	p.publishList(ctx, watch, result, sent)
	if result.err == nil || sources.ReasonOf(result.err) == finding.SourceNotFound {
		return
	}
	p.locked(ctx, func() {
		if _, err := watch.result(p.clock.Now()); sources.ReasonOf(err) == finding.SourceForbidden { // The 403 has outlasted its grace.
			f.dropForbidden(f)
		}
	})
	if kube.Sleep(ctx, p.clock, readRetryPause) {
		f.due.AddAfter(watch, readRetryPause)
	}
}
