package probe

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/cluster/kube"
)

// eventPageSize and maxEventPages bound what is read of a cluster's warnings.
const eventPageSize, maxEventPages = 500, 10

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
func LastSeen(event corev1.Event) time.Time {
	series := ptr.Deref(event.Series, corev1.EventSeries{})
	return slices.MaxFunc([]time.Time{event.LastTimestamp.Time, event.EventTime.Time, series.LastObservedTime.Time}, time.Time.Compare)
}

// ReadFailedCalls returns the latest for the name of each entry. It returns nil, and no error, if Events may not be listed.
func ReadFailedCalls(ctx context.Context, client *kube.Client) (map[string]FailedCall, error) {
	if allowed, err := client.Allowed(ctx, EventsRight, ""); !allowed {
		return nil, err
	}
	latest := map[string]FailedCall{}
	for page, next := 0, ""; page == 0 || next != "" && page < maxEventPages; page++ {
		var list corev1.EventList
		request := client.Get(corev1.SchemeGroupVersion.WithResource("events"), "").Param("fieldSelector", "type="+corev1.EventTypeWarning)
		if err := kube.Read(ctx, request.Param("limit", strconv.Itoa(eventPageSize)).Param("continue", next), &list); err != nil {
			return nil, errors.Wrap(err, "listing Events")
		}
		next = list.Continue
		for _, event := range list.Items {
			entry := WebhookInError(event.Message)
			_, cause, failed := strings.Cut(event.Message, `failed calling webhook "`+entry+`": `)
			if about := event.InvolvedObject; failed && LastSeen(event).After(latest[entry].Time) {
				latest[entry] = FailedCall{
					Time: LastSeen(event), Object: about.Kind + " " + path.Join(about.Namespace, about.Name), Error: cause,
					Outcome: outcomeOf(timeoutParameter.ReplaceAllString(cause, "")), Checkable: checkableError.MatchString(cause),
				}
			}
		}
	}
	return latest, nil
}

var (
	checkableError   = regexp.MustCompile(`x509: |no endpoints available|service ".*" not found|no service port|unable to load root`)
	timeoutParameter = regexp.MustCompile(`\?timeout=\w+`)
)
