package coldstart

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// maxDetailLength is the most that a finding quotes of a Pod's or a workload's status.
const maxDetailLength = 300

// serviceOf is like ServiceOf, but also finds the Service whose IP address is the host of a URL.
func (g *graph) serviceOf(f target.Field) types.NamespacedName {
	if named := ServiceOf(f); named.Name != "" {
		return named
	}
	var keys []types.NamespacedName
	for key, service := range g.Services {
		if slices.Contains(service.Addresses, f.Server.URLHost) && slices.Contains(service.Ports, f.Server.Port) {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return types.NamespacedName{}
	}
	return slices.MinFunc(keys, func(a, b types.NamespacedName) int { return cmp.Compare(a.String(), b.String()) })
}

func (g *graph) selectedBy(service workload.Service) []*workload.Workload {
	neighbours := slices.Clone(g.byNamespace[service.Key.Namespace])
	return slices.DeleteFunc(neighbours, func(w *workload.Workload) bool { return !service.Selects(w) })
}

// serversOf returns the workloads behind a Service. It returns nil if the Service does not exist, has no selector, or
// selects static Pods.
func (g *graph) serversOf(key types.NamespacedName) (servers []*node) {
	service, known := g.Services[key]
	selected, pods := g.selectedBy(service), g.Pods[key]
	switch {
	case key.Name == "", known && len(service.Selector) == 0, !known && g.Complete:
		return nil
	case len(selected) == 0 && len(pods) > 0 && strings.HasPrefix(pods[0].Controller, "node/"):
		return nil
	case len(selected) == 0:
		return []*node{g.nodeOf(placeholderWorkload(key, pods))}
	}
	anyWanted := slices.ContainsFunc(selected, wantsPods)
	for _, w := range selected {
		if wantsPods(w) || !anyWanted {
			servers = append(servers, g.nodeOf(w))
		}
	}
	return servers
}

// placeholderWorkload returns a placeholder workload for a Service whose Pods are unknown, or do not belong to a known workload.
func placeholderWorkload(service types.NamespacedName, pods []*workload.Pod) *workload.Workload {
	w := &workload.Workload{Object: corev1.ObjectReference{Namespace: service.Namespace, Name: service.Name}, Replicas: 1}
	if len(pods) > 0 {
		w.PodLabels, w.Template = pods[0].Labels, *pods[0]
	}
	w.Template.Node, w.Template.NeedsReadyNode = "", true // The scheduler chose this Pod's Node, and will choose the next Pod's.
	if slices.ContainsFunc(pods, isReady) {
		w.Ready = 1
	}
	return w
}

func isReady(pod *workload.Pod) bool {
	return pod.State == workload.Ready
}

func hasController(pod *workload.Pod) bool {
	return pod.Controller != ""
}

// isAssumedUp reports whether a webhook's server is outside the cluster, behind a Service with no selector, or in a static Pod.
func (g *graph) isAssumedUp(h *webhook) bool {
	_, known := g.Services[h.service]
	return len(h.servers) == 0 && (known || h.service.Name == "")
}

// whyNoStart explains a server that could not start even if no webhook blocked it. It returns nil for any other server.
func (g *graph) whyNoStart(h *webhook) *finding.Finding {
	pods := g.Pods[h.service]
	switch {
	case g.isAssumedUp(h):
		return nil
	case len(h.servers) == 0:
		return h.withStatus(finding.New(finding.NeverStarts, "Service "+h.service.String()+" does not exist"))
	case !wantsPods(h.servers[0].workload) && h.servers[0].workload.Kind == workload.DaemonSet:
		return h.withStatus(finding.New(finding.NeverStarts, h.servers[0].String()+" runs on no Node"))
	case !wantsPods(h.servers[0].workload):
		return h.withStatus(finding.New(finding.NeverStarts, h.servers[0].String()+" is scaled to 0"))
	case h.servers[0].workload.Kind == "" && len(pods) == 0 && g.Complete:
		return h.withStatus(finding.New(finding.NeverStarts, "Service "+h.service.String()+" selects no workload"))
	case h.servers[0].workload.Kind == "" && len(pods) > 0 && !slices.ContainsFunc(pods, hasController):
		return finding.New(finding.ServerIsBarePod, pods[0].Key).
			WithHint("To get the Pod's spec for the Deployment's template", pods[0].AsObject().Kubectl("get", "-o", "yaml"))
	case !slices.ContainsFunc(h.servers, func(n *node) bool { return len(g.Missing[n.workload]) == 0 }):
		return h.missingObjects(h.servers[0], g.Missing[h.servers[0].workload])
	}
	if i := slices.IndexFunc(pods, isBroken); i >= 0 && !slices.ContainsFunc(pods, isReady) {
		return h.withStatus(finding.New(finding.ServerFailsToStart, pods[i].Key, text.ClipMiddle(pods[i].Detail, maxDetailLength)))
	}
	return nil
}

// isBroken reports whether a Pod crashes, or the kubelet cannot create its container.
func isBroken(pod *workload.Pod) bool {
	reason, _, _ := strings.Cut(pod.Detail, ":")
	return pod.State == workload.Crashing || strings.Contains(reason, "Image") || strings.HasSuffix(reason, "Error")
}

func (h *webhook) missingObjects(server *node, missing []workload.Reference) *finding.Finding {
	var names []string
	for _, reference := range missing {
		names = append(names, reference.String())
	}
	return finding.New(finding.ServerLacksObject, server, text.List(names)).WithEditHint(server.workload.AsObject())
}

// whyNotReady returns the evidence that a webhook's server has no ready Pod now, for a reason that may or may not last. It
// returns nil if there is no such evidence.
func (g *graph) whyNotReady(h *webhook) *finding.Finding {
	pods := g.Pods[h.service]
	if len(h.servers) == 0 || slices.ContainsFunc(pods, isReady) {
		return nil
	}
	found := h.withStatus(finding.New(finding.ServerNotReady, h.servers[0]))
	switch refusal := h.servers[0].workload.CreateFailure; {
	case len(pods) > 0:
		detail := text.ClipMiddle(pods[0].Detail, maxDetailLength)
		return found.WithEvidence(strings.TrimSuffix("Pod "+pods[0].Key.String()+" is not ready: "+detail, ": "))
	case refusal != "" && probe.ParseError(refusal).Kind != probe.CallFailure: // A webhook whose call failed has its own finding.
		return found.WithEvidence(text.ClipMiddle(refusal, maxDetailLength))
	}
	return nil
}

// withStatus adds the cainjector status command that finds out why the webhook's server is down.
func (h *webhook) withStatus(f *finding.Finding) *finding.Finding {
	return f.WithCommands(finding.Command{"cainjector", "status", h.target.Kind.Name() + "/" + h.target.Key.Name})
}
