package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/text"
)

// noteGaps tells the user what could not be read about the servers that pass, since that may hide a failure at their next
// restart or renewal.
func (e *evaluation) noteGaps() {
	e.Rights, e.gaps.MissingRights = append(e.Rights, e.gaps.MissingRights...), nil
	if e.gaps.Any() {
		e.NotChecked = append(e.NotChecked,
			"Some objects that the servers need for their next restart or renewal were not checked: "+e.gaps.String()+".")
	}
}

// noteMissingRights collects the missing rights from the findings, and from the targets that could not be read.
func (e *evaluation) noteMissingRights(forbidden []Ref) {
	for _, ref := range forbidden {
		verb := "get"
		if ref.Key.Name == "" {
			verb = "list"
		}
		e.Rights = append(e.Rights, finding.RightTo(verb, ref.Kind.GroupResource()))
	}
	for _, i := range e.Targets {
		for _, f := range i.findings {
			e.Rights = append(e.Rights, f.Rights...)
		}
	}
	e.MissingRights = finding.RightNames(e.Rights)
}

// addEvents adds what the daemon's Events say. A target that could not be checked gets the daemon's latest Event, and a
// pending write gets the daemon's warning. A target that the user may not read gets a status if an Event names it.
func (e *evaluation) addEvents(ctx context.Context, forbidden []Ref) {
	unchecked := func(i TargetStatus) bool {
		return i.Decision.Target != nil && i.Decision.Target.Managed &&
			slices.ContainsFunc(i.findings, func(f *finding.Finding) bool { return f.Effect == finding.Unknown })
	}
	pending := func(i TargetStatus) bool { return i.State == plan.StateOutOfDate && !e.Leaderless }
	if e.search != nil || len(forbidden) == 0 && !slices.ContainsFunc(e.Targets, unchecked) && !slices.ContainsFunc(e.Targets, pending) {
		return
	}
	latest, _ := e.recent.events.Do(struct{}{}, func() (map[types.UID]corev1.Event, error) { return e.lastEvents(ctx), nil })
	for _, event := range latest {
		about := event.InvolvedObject
		said := finding.New(finding.LastEvent, duration.HumanDuration(max(0, e.Time.Sub(event.LastTimestamp.Time))),
			text.Clip(event.Reason, maxErrorLength)).WithEvidence(strings.TrimSuffix(text.Clip(event.Message, 3*maxErrorLength), "."))
		for i := range e.Targets {
			switch item := &e.Targets[i]; {
			case item.Decision.Target == nil || item.Decision.Target.UID != about.UID:
			case unchecked(*item):
				item.add(said)
			case pending(*item) && event.Type == corev1.EventTypeWarning && finding.Lookup(finding.Reason(event.Reason)).Effect == finding.Refused:
				item.amend(func(f *finding.Finding) *finding.Finding {
					return f.WithEvidence(said.Sentence() + ": " + said.Evidence[0])
				}, finding.WritePending)
			}
		}
		for _, ref := range forbidden {
			if ref.Kind.HasName(about.Kind) && (ref.Key.Name == "" || ref.Key.Name == about.Name) {
				unread := finding.New(finding.TargetUnread).WithMissingRights(finding.RightTo("list", ref.Kind.GroupResource()))
				i := refusedTarget(ref.Kind.Name(), types.NamespacedName{Namespace: about.Namespace, Name: about.Name}, unread)
				i.State = plan.StateUnknown
				i.add(said)
				e.Targets = append(e.Targets, i)
			}
		}
	}
}

// lastEvents returns the daemon's latest Event on each object. The Events of cluster-scoped objects are in the namespace
// "default".
func (e *evaluation) lastEvents(ctx context.Context) map[types.UID]corev1.Event {
	latest := map[types.UID]corev1.Event{}
	for _, namespace := range []string{"", metav1.NamespaceDefault} {
		if !e.config.Client.MayTry(ctx, probe.EventsRight, namespace) {
			continue
		}
		ours := client.MatchingFields{"source": reconcile.EventSource}
		list, err := kube.List[corev1.Event](ctx, e.config.Client, client.InNamespace(namespace), ours)
		if err != nil {
			klog.FromContext(ctx).V(2).Info("Cannot list Events", "err", err)
		}
		for _, event := range list {
			about := event.InvolvedObject
			// An Event in any other namespace does not come from the daemon. Anyone who may write Events there could have
			// forged it.
			genuine := event.Namespace == cmp.Or(about.Namespace, metav1.NamespaceDefault)
			if genuine && !event.LastTimestamp.Time.Before(latest[about.UID].LastTimestamp.Time) {
				latest[about.UID] = *event
			}
		}
		break
	}
	return latest
}
