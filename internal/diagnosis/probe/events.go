package probe

import (
	"context"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
)

// maxEvents is the most Warning Events that are read.
const maxEvents = 5000

// FailedCall is an Event in which a controller quotes the API server's error.
type FailedCall struct {
	CallError
	// Object names the object that the Event is about.
	Object string
}

// LastSeen returns when an Event last happened, through whichever API it was written.
func LastSeen(event *corev1.Event) time.Time {
	series := ptr.Deref(event.Series, corev1.EventSeries{})
	return slices.MaxFunc([]time.Time{event.LastTimestamp.Time, event.EventTime.Time, series.LastObservedTime.Time}, time.Time.Compare)
}

// ReadFailedCalls returns the latest Event that quotes a failed call, for each name in such an error. The error is a
// kube.ReadError.
func ReadFailedCalls(ctx context.Context, api *kube.Client) (map[string]FailedCall, error) {
	if !api.MayTry(ctx, EventsRight, "") {
		return nil, kube.MissingRightError(EventsRight)
	}
	warnings, err := kube.List[corev1.Event](ctx, api, client.MatchingFields{"type": corev1.EventTypeWarning}, client.Limit(maxEvents))
	latest := map[string]FailedCall{}
	for _, event := range warnings {
		e, about := ParseError(event.Message), event.InvolvedObject
		e.Time = LastSeen(event)
		if e.IsFailure() && e.Time.After(latest[e.Name].Time) {
			latest[e.Name] = FailedCall{CallError: e, Object: about.Kind + " " + path.Join(about.Namespace, about.Name)}
		}
	}
	return latest, err
}
