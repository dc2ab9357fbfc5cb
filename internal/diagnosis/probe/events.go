package probe

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
)

// maxEvents bounds what is read of a cluster's warnings.
const maxEvents = 5000

// FailedCall is an Event in which a controller quotes the API server's error.
type FailedCall struct {
	Time time.Time
	// Object is the one that the controller works for, and Error is what follows the webhook's name.
	Object, Error string
	// Outcome is how that call fared. Checkable is true if its error is about the Service or the certificate, which we see for ourselves.
	Outcome   Outcome
	Checkable bool
}

// LastSeen returns when an Event last happened, through whichever API it was written.
func LastSeen(event *corev1.Event) time.Time {
	series := ptr.Deref(event.Series, corev1.EventSeries{})
	return slices.MaxFunc([]time.Time{event.LastTimestamp.Time, event.EventTime.Time, series.LastObservedTime.Time}, time.Time.Compare)
}

// ReadFailedCalls returns the latest for the name of each entry. It returns nil, and no error, if Events may not be listed.
func ReadFailedCalls(ctx context.Context, api *kube.Client) (map[string]FailedCall, error) {
	if allowed, err := api.Allowed(ctx, EventsRight, ""); !allowed {
		return nil, err
	}
	warnings, err := kube.List[corev1.Event](ctx, api, client.MatchingFields{"type": corev1.EventTypeWarning}, client.Limit(maxEvents))
	latest := map[string]FailedCall{}
	for _, event := range warnings {
		entry := WebhookInError(event.Message)
		_, cause, failed := strings.Cut(event.Message, `failed calling webhook "`+entry+`": `)
		if about := event.InvolvedObject; failed && LastSeen(event).After(latest[entry].Time) {
			latest[entry] = FailedCall{
				Time: LastSeen(event), Object: about.Kind + " " + path.Join(about.Namespace, about.Name), Error: cause,
				Outcome: outcomeOf(timeoutParameter.ReplaceAllString(cause, "")), Checkable: checkableError.MatchString(cause),
			}
		}
	}
	return latest, errors.Wrap(err, "listing Events")
}

var (
	checkableError   = regexp.MustCompile(`x509: |no endpoints available|service ".*" not found|no service port|unable to load root`)
	timeoutParameter = regexp.MustCompile(`\?timeout=\w+`)
)
