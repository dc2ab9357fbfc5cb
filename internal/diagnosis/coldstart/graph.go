package coldstart

import (
	"cmp"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/target"
)

// assumption is what has to be so, for one thing to wait for another. Each includes those before it.
type assumption int

const (
	// always holds in every cold start.
	always assumption = iota
	// caRotated is that a CA has changed, so that a webhook needs the injector.
	caRotated
	// worstCase is that all which is undecided turns out badly.
	worstCase
)

// never is the step of something that does not start.
const never = math.MaxInt

// node is a webhook or a workload.
type node struct {
	workload *workload.Workload
	*webhook
	needs []need
}

// need is met once any of its nodes has started.
type need struct {
	anyOf []*node
	when  assumption
	// role says what they are to the node that waits, as in "its server".
	role string
	// guard is the request that a webhook stands in the way of. It is zero for any other need.
	guard guard
}

type guard struct {
	action    *match.Action
	namespace string
}

// webhook is an entry of a configuration.
type webhook struct {
	target  *target.Target
	field   target.Field
	matcher *match.Matcher
	// service is zero for a server outside the cluster. servers are the workloads behind it.
	service types.NamespacedName
	servers []*node
	// absent says why it has no server. It is empty if it has, or may have.
	absent string
}

func (n *node) String() string {
	switch {
	case n.webhook != nil:
		return "webhook " + n.field.Entry()
	case n.workload.Kind == "":
		return "the workload behind Service " + n.workload.Key().String()
	}
	return n.workload.Describe()
}

// graph has the fail-closed webhooks, and the workloads that anything waits for. Any other workload is worked out when it is asked about.
type graph struct {
	workload.Inventory
	nodes     []*node
	providers map[*workload.Workload]*node
	// blocking are the webhooks that anything may wait for, and failOpen those that can only cause a delay.
	blocking, failOpen []*node

	byNamespace map[string][]*workload.Workload
	byRole      map[workload.Role][]*node
	// controlPlane is what every workload needs.
	controlPlane []need
}

// ServiceOf returns the Service that a field calls, or that its URL names. It is zero if there is none.
func ServiceOf(f target.Field) types.NamespacedName {
	named, _ := f.Server.NamedService()
	return cmp.Or(f.Server.Service, named)
}

func newGraph(targets []*target.Target, inventory workload.Inventory) *graph {
	g := &graph{
		Inventory:   inventory,
		providers:   map[*workload.Workload]*node{},
		byNamespace: map[string][]*workload.Workload{},
		byRole:      map[workload.Role][]*node{},
	}
	byRole := map[workload.Role][]*workload.Workload{}
	for _, w := range g.Workloads {
		g.byNamespace[w.Object.Namespace], byRole[w.Role] = append(g.byNamespace[w.Object.Namespace], w), append(byRole[w.Role], w)
	}
	for _, role := range []workload.Role{workload.NetworkPlugin, workload.KubeProxy, workload.Injector} {
		g.byRole[role] = g.provide(byRole[role])
	}
	for _, t := range targets {
		for _, f := range t.Fields {
			g.addWebhook(t, f)
		}
	}
	for _, name := range g.Leases {
		g.controlPlane = append(g.controlPlane, g.guards(leaseRequest(name))...)
	}
	for _, n := range g.blocking {
		n.needs = g.needsOfWebhook(n.webhook)
	}
	for w, n := range g.providers {
		n.needs = slices.Concat(g.guards(podRequests(w)...), g.platform(w))
	}
	return g
}

// provide returns the nodes of those workloads that want Pods. If none does, it returns all, since they will when the cluster wakes.
func (g *graph) provide(workloads []*workload.Workload) (nodes []*node) {
	anyWanted := slices.ContainsFunc(workloads, isWanted)
	for _, w := range workloads {
		if anyWanted && !isWanted(w) {
			continue
		}
		if g.providers[w] == nil {
			g.providers[w] = &node{workload: w}
			g.nodes = append(g.nodes, g.providers[w])
		}
		nodes = append(nodes, g.providers[w])
	}
	return nodes
}

func isWanted(w *workload.Workload) bool {
	return w.Replicas > 0
}

func (g *graph) addWebhook(t *target.Target, f target.Field) {
	if f.Webhook == nil || ServiceOf(f).Name == "" || !f.HasServer() {
		return
	}
	n := &node{webhook: &webhook{target: t, field: f, matcher: match.New(f.Webhook, g.Namespaces), service: ServiceOf(f)}}
	if f.FailsOpen {
		g.failOpen = append(g.failOpen, n)
	} else if MayBlock(f) || match.Rules(f.Webhook, createNode) {
		g.findServers(n.webhook)
		g.blocking, g.nodes = append(g.blocking, n), append(g.nodes, n)
	}
}

func (g *graph) selectedBy(service workload.Service) []*workload.Workload {
	neighbours := slices.Clone(g.byNamespace[service.Key.Namespace])
	return slices.DeleteFunc(neighbours, func(w *workload.Workload) bool { return !service.Selects(w) })
}

// findServers leaves a webhook with none if it needs no workload: its Service has no selector, or its Pods are static.
func (g *graph) findServers(h *webhook) {
	service, known := g.Services[h.service]
	selected := g.selectedBy(service)
	// standIn is for Pods that something else makes, or that are unknown.
	standIn := &workload.Workload{Object: corev1.ObjectReference{Namespace: h.service.Namespace, Name: h.service.Name}, Replicas: 1}
	switch pods := g.Pods[h.service]; {
	case known && len(service.Selector) == 0:
	case len(selected) > 0:
		if h.servers = g.provide(selected); !slices.ContainsFunc(selected, isWanted) {
			h.absent = h.servers[0].String() + " is scaled to 0"
		}
	case len(pods) > 0 && strings.HasPrefix(pods[0].Controller, "node/"):
	case len(pods) > 0:
		standIn.PodLabels, standIn.Template.HostNetwork = pods[0].Labels, pods[0].HostNetwork
		if slices.ContainsFunc(pods, func(p *workload.Pod) bool { return p.State == workload.Ready }) {
			standIn.Ready = 1
		}
		h.servers = g.provide([]*workload.Workload{standIn})
	case g.Complete && !known:
		h.absent = "Service " + h.service.String() + " does not exist"
	default:
		if h.servers = g.provide([]*workload.Workload{standIn}); g.Complete {
			h.absent = "Service " + h.service.String() + " selects no workload"
		}
	}
}

// guards returns a need for each webhook that is in the way of any of some requests, which are all in one namespace.
func (g *graph) guards(requests ...match.Request) (needs []need) {
	for i, n := range g.blocking {
		if result, r := n.firstMatch(requests); result != match.No {
			needs = append(needs, need{anyOf: g.blocking[i : i+1], guard: guard{r.Action, r.Namespace}, when: assumptionFor(result)})
		}
	}
	return needs
}

// firstMatch returns the best result for any of the requests, and the first request that has it.
func (h *webhook) firstMatch(requests []match.Request) (best match.Result, first match.Request) {
	for _, r := range requests {
		if result := h.matcher.Match(r); result == match.Yes {
			return result, r
		} else if result > best {
			best, first = result, r
		}
	}
	return best, first
}

// platform returns what a workload needs apart from its own requests.
func (g *graph) platform(w *workload.Workload) []need {
	if w.Template.HostNetwork {
		return g.controlPlane
	}
	return slices.Concat(g.controlPlane, g.oneOrAll(workload.NetworkPlugin, "the network plugin"))
}

// oneOrAll needs some workload of a role, and in the worst case each: they may be alternatives, or a chain.
func (g *graph) oneOrAll(role workload.Role, description string) (needs []need) {
	all := g.byRole[role]
	if len(all) > 0 {
		needs = []need{{anyOf: all, role: description}}
	}
	for i := 0; len(all) > 1 && i < len(all); i++ {
		needs = append(needs, need{anyOf: all[i : i+1], role: "one of several that may be " + description, when: worstCase})
	}
	return needs
}

func (g *graph) needsOfWebhook(h *webhook) (needs []need) {
	if len(h.servers) == 0 {
		return nil
	}
	needs = []need{{anyOf: h.servers, role: "its server"}}
	if service, known := g.Services[h.service]; known {
		needs = append(needs, g.guards(sliceRequests(service)...)...)
	}
	if !slices.ContainsFunc(h.servers, func(n *node) bool { return n.workload.Template.HostNetwork }) {
		needs = append(needs, g.oneOrAll(workload.KubeProxy, "the Services' proxy")...)
	}
	if injectors := g.byRole[workload.Injector]; h.target.Managed && len(injectors) > 0 {
		needs = append(needs, need{anyOf: injectors, role: "which injects its CA", when: caRotated})
	}
	return needs
}

func assumptionFor(result match.Result) assumption {
	if result == match.Undecided {
		return worstCase
	}
	return always
}
