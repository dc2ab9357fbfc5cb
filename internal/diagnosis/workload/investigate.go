package workload

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
)

// Worst returns the selected Pod that is furthest from ready, or nil.
func (e Evidence) Worst() *Pod {
	if len(e.Selected) == 0 {
		return nil
	}
	return slices.MaxFunc(e.Selected, func(a, b *Pod) int { return cmp.Compare(a.State, b.State) })
}

// investigate reads what explains a server that is down or out of reach.
func (g *gatherer) investigate(ctx context.Context, request EvidenceRequest) {
	if pod := g.Worst(); pod != nil && pod.State != Ready {
		pod.Warning = g.lastWarning(ctx, pod.Key.Namespace, pod.uid)
		if pod.State == Crashing {
			pod.Log = lastLines(g.readLog(ctx, pod, pod.Container, pod.LastEnd.Replaced))
		}
		if pod.State == NotReady {
			pod.Log = lastErrors(g.readLog(ctx, pod, cmp.Or(pod.Container, pod.Containers[0].Name), false))
		}
		g.addIssuances(ctx, pod)
	} else if pod == nil && len(g.Workloads) > 0 && g.Workloads[0].CreateFailure == "" {
		// Only a Deployment reports the failure in its status.
		w := *g.Workloads[0]
		w.CreateFailure, g.Workloads[0] = g.lastWarning(ctx, w.Object.Namespace, w.Object.UID), &w
	}
	for _, pod := range g.Pods {
		g.addIssuances(ctx, pod)
	}
	if pod := g.Pods[request.LogOf.Pod]; pod != nil {
		pod.Log = lastErrors(g.readLog(ctx, pod, pod.ContainerAt(request.LogOf.Port()).Name, false))
	}

	var err error
	if request.Policies {
		g.Policies, err = kube.List[networkingv1.NetworkPolicy](ctx, g.Client, client.InNamespace(request.Namespace))
		if g.Gaps.record(err) && len(g.Policies) > 0 {
			g.APIServers = g.apiServerAddresses(ctx)
		}
	}
	if request.Services {
		g.Services, err = g.services.Do(struct{}{}, func() ([]Service, error) { return kube.ListAs(ctx, g.Client, newService) })
		g.Gaps.record(err)
	}
}

func (g *gatherer) apiServerAddresses(ctx context.Context) (addresses []netip.Addr) {
	ofService := client.MatchingLabels{discoveryv1.LabelServiceName: "kubernetes"}
	list, err := kube.List[discoveryv1.EndpointSlice](ctx, g.Client, client.InNamespace(metav1.NamespaceDefault), ofService)
	g.Gaps.record(err)
	for _, slice := range list {
		for _, endpoint := range slice.Endpoints {
			if address, err := netip.ParseAddr(endpoint.Addresses[0]); err == nil {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}

// lastWarning returns the message of an object's latest Warning Event. It skips the Events that say nothing about the cause,
// such as the kubelet's BackOff.
func (g *gatherer) lastWarning(ctx context.Context, namespace string, uid types.UID) (message string) {
	about := client.MatchingFields{"involvedObject.uid": string(uid), "type": corev1.EventTypeWarning}
	warnings, err := kube.List[corev1.Event](ctx, g.Client, client.InNamespace(namespace), about)
	g.Gaps.record(err)
	var latest time.Time
	for _, event := range warnings {
		if event.Reason != "BackOff" && event.Reason != "MissingClusterDNS" && !strings.HasPrefix(event.Message, "Error: ") &&
			!probe.LastSeen(event).Before(latest) {
			message, latest = event.Message, probe.LastSeen(event)
		}
	}
	return message
}
