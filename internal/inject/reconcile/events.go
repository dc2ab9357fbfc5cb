package reconcile

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/cluster/kube"
)

const (
	// idleBeforeEvent is how long CA writes must have paused before an Event is sent.
	idleBeforeEvent = 50 * time.Millisecond
	// correlatedEvents is how many sent Events the correlator remembers. It needs them only to count repeats.
	correlatedEvents = 128
)

// EventSource is the component that the Events name.
const EventSource = "cainjector"

// Events sends core/v1 Events, since cert-manager's RBAC does not allow events.k8s.io. Events are best effort: client-go
// drops some under pressure, so the logs and metrics carry the same information.
type Events struct {
	client corev1client.EventsGetter
	// An Event is sent while either gate is open.
	gate, addGate *LeaderGate
	tracker       *WriteTracker
	clock         clock.Clock
	// EventRecorder is set by Start.
	record.EventRecorder
}

// NewEvents returns a recorder that sends nothing until Start is called.
func NewEvents(raw *kube.Client, gate, addGate *LeaderGate, tracker *WriteTracker, clock clock.Clock) (*Events, error) {
	config := rest.CopyConfig(raw.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := corev1client.NewForConfigAndClient(config, raw.HTTP)
	if err != nil {
		return nil, errors.Wrap(err, "making a client for Events")
	}
	return &Events{client: client, gate: gate, addGate: addGate, tracker: tracker, clock: clock}, nil
}

// Start starts sending Events in the background. It must be called before Event.
func (e *Events) Start(ctx context.Context) (stop func()) {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(record.CorrelatorOptions{
		LRUCacheSize: correlatedEvents,
		// Each reason has a budget of its own, so that many rotations cannot silence a warning.
		SpamKeyFunc: func(event *corev1.Event) string { return string(event.InvolvedObject.UID) + event.Reason },
	}))
	broadcaster.StartRecordingToSink(eventSink{Events: e, ctx: ctx})
	e.EventRecorder = broadcaster.NewRecorder(nil, corev1.EventSource{Component: EventSource}).WithLogger(logr.Discard())
	return broadcaster.Shutdown
}

// eventSink sends Events to the API server. It gives each request a deadline, and lets CA writes go first. It sends only
// while this replica leads, or no replica can lead.
type eventSink struct {
	*Events
	ctx context.Context //nolint:containedctx // record.EventSink passes none.
}

func (s eventSink) Create(event *corev1.Event) (*corev1.Event, error) {
	return s.send(event, func(ctx context.Context, client corev1client.EventInterface) (*corev1.Event, error) {
		return client.Create(ctx, event, metav1.CreateOptions{})
	})
}

func (s eventSink) Update(event *corev1.Event) (*corev1.Event, error) {
	return s.send(event, func(ctx context.Context, client corev1client.EventInterface) (*corev1.Event, error) {
		return client.Update(ctx, event, metav1.UpdateOptions{})
	})
}

func (s eventSink) Patch(event *corev1.Event, patch []byte) (*corev1.Event, error) {
	return s.send(event, func(ctx context.Context, client corev1client.EventInterface) (*corev1.Event, error) {
		return client.Patch(ctx, event.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	})
}

// send returns the request's error unwrapped, because the broadcaster switches on its type.
func (s eventSink) send(
	event *corev1.Event, request func(context.Context, corev1client.EventInterface) (*corev1.Event, error),
) (*corev1.Event, error) {
	for s.ctx.Err() == nil {
		wait := s.tracker.untilIdle(idleBeforeEvent, event.LastTimestamp.Time)
		if wait == 0 {
			break
		}
		s.clock.Sleep(wait)
	}

	gate := s.gate
	if s.addGate.Active() {
		gate = s.addGate
	}
	var sent *corev1.Event
	err := gate.Do(s.ctx, func(ctx context.Context) (err error) {
		ctx, cancel := kube.RequestContext(ctx, kube.WriteTimeout)
		defer cancel()
		sent, err = request(ctx, s.client.Events(event.Namespace))
		return err
	})
	if errors.Is(err, errNotLeading) {
		klog.FromContext(s.ctx).V(2).Info("Dropped an Event because this replica no longer leads", "reason", event.Reason)
		return event, nil
	}
	return sent, err
}
