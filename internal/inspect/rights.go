package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/text"
)

var events = corev1.SchemeGroupVersion.WithResource("events")

// noteMissingRights completes the list from the findings, and from the targets that could not be read.
func (e *evaluation) noteMissingRights(forbidden []Ref) {
	for _, ref := range forbidden {
		verb := "get"
		if ref.Key.Name == "" {
			verb = "list"
		}
		e.Rights = append(e.Rights, finding.RightTo(verb, ref.Kind.GroupResource()))
	}
	for _, s := range e.Statuses {
		for _, f := range s.findings.all() {
			e.Rights = append(e.Rights, f.Rights...)
		}
	}
	e.MissingRights = finding.RightNames(e.Rights)
}

// addEvents adds what the daemon last said of each target that could not be checked, and an item for each
// target that it has spoken of among those that may not be read.
func (e *evaluation) addEvents(ctx context.Context, forbidden []Ref) {
	unchecked := func(i item) bool {
		return i.decision.Target != nil && i.decision.Target.Managed && i.findings.isIncomplete(i.State)
	}
	if e.search != nil || len(forbidden) == 0 && !slices.ContainsFunc(e.items, unchecked) {
		return
	}
	for _, event := range e.lastEvents(ctx) {
		about := event.InvolvedObject
		said := finding.New(finding.LastEvent, duration.HumanDuration(max(0, e.Time.Sub(event.LastTimestamp.Time))),
			text.Clip(event.Reason, maxErrorLength)).WithEvidence(strings.TrimSuffix(text.Clip(event.Message, 3*maxErrorLength), "."))
		for i := range e.items {
			if unchecked(e.items[i]) && e.items[i].decision.Target.UID == about.UID {
				e.items[i].findings.addRemarks(said)
			}
		}
		for _, ref := range forbidden {
			if ref.Kind.HasName(about.Kind) && (ref.Key.Name == "" || ref.Key.Name == about.Name) {
				unread := finding.New(finding.TargetUnread).Lacking(finding.RightTo("list", ref.Kind.GroupResource()))
				i := refusedItem(ref.Kind.Name(), types.NamespacedName{Namespace: about.Namespace, Name: about.Name}, unread)
				i.State, i.findings.Notes = plan.StateUnknown, []*finding.Finding{said}
				e.items = append(e.items, i)
			}
		}
	}
}

// lastEvents returns the daemon's latest on each object. Those of cluster-scoped ones are in the namespace default.
func (e *evaluation) lastEvents(ctx context.Context) map[types.UID]corev1.Event {
	if time.Since(e.eventsRead) < passingPeriod {
		return e.events
	}
	e.events, e.eventsRead = map[types.UID]corev1.Event{}, time.Now()
	for _, namespace := range []string{"", metav1.NamespaceDefault} {
		if allowed, _ := e.config.Client.Allowed(ctx, probe.EventsRight, namespace); !allowed {
			continue
		}
		var list corev1.EventList
		if err := kube.Read(
			ctx,
			e.config.Client.Get(events, namespace).Param("fieldSelector", "source="+reconcile.EventSource),
			&list,
		); err != nil {
			klog.FromContext(ctx).V(2).Info("Cannot list Events", "err", err)
		}
		for _, event := range list.Items {
			about := event.InvolvedObject
			// An Event elsewhere is not the daemon's, but that of whoever may write in that namespace.
			genuine := event.Namespace == cmp.Or(about.Namespace, metav1.NamespaceDefault)
			if genuine && !event.LastTimestamp.Time.Before(e.events[about.UID].LastTimestamp.Time) {
				e.events[about.UID] = event
			}
		}
		break
	}
	return e.events
}
