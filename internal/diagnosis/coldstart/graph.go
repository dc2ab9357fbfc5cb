package coldstart

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/target"
)

// assumption is a set of conditions of a cold start, in addition to every Pod having stopped.
type assumption uint8

const (
	// newNodes assumes that every Node is replaced.
	newNodes assumption = 1 << iota
	// worstCase assumes that every undecided need applies.
	worstCase
	// caRotated assumes that a CA has changed, so that a webhook needs the injector.
	caRotated

	always assumption = 0
)

func (a assumption) includes(other assumption) bool {
	return other&^a == 0
}

// node is a vertex of the graph: a webhook or a workload.
type node struct {
	// index is the node's position in graph.nodes.
	index    int
	workload *workload.Workload
	*webhook
	needs []need
}

// need is a dependency of a node. It is met once any node in anyOf has started.
type need struct {
	anyOf []*node
	when  assumption
	// why says what the needed nodes are to the node that waits, as in "its server". condition says when an
	// undecided need applies, and is worded to follow "if".
	why, condition string

	// The fields from here on are zero unless the need is for a webhook that guards a request. step is nil for a server's
	// own writes. namespace is empty for a cluster-scoped request.
	step      *step
	namespace string
	// exemption is the change to the webhook that would let the request pass.
	exemption exemption
}

// onlyIf returns the need as undecided, so that it applies only under the condition. It returns the need unchanged if
// condition is empty.
func (n need) onlyIf(condition string) need {
	if condition != "" {
		n.when, n.condition = n.when|worstCase, cmp.Or(n.condition, condition)
	}
	return n
}

// isGuard reports whether the need is for a webhook that guards a request.
func (n need) isGuard() bool {
	return n.exemption != exemption{}
}

// isOwnWrite reports whether the need is for a webhook that guards what a workload's own Pods may write.
func (n need) isOwnWrite() bool {
	return n.exemption.account.Name != ""
}

// webhook is an entry of a configuration.
type webhook struct {
	target  *target.Target
	field   target.Field
	matcher *match.Matcher
	// service is zero for a server outside the cluster. servers are the workloads behind the Service.
	service types.NamespacedName
	servers []*node
}

func (n *node) String() string {
	switch {
	case n.webhook != nil:
		return "webhook " + n.field.Entry()
	case n.workload.Kind == "":
		return "workload behind Service " + n.workload.Key().String()
	}
	return n.workload.Describe()
}

// graph holds the fail-closed webhooks, and the workloads that anything waits for. The needs of any other workload are
// worked out on demand.
type graph struct {
	workload.Inventory
	// stop is closed to make the analysis return early.
	stop <-chan struct{}

	nodes     []*node
	providers map[*workload.Workload]*node
	// failClosed are the webhooks that fail closed. blocking are the closed webhooks that have a rule on some step of a cold
	// start.
	failClosed, blocking []*node
	// failOpen are the webhooks that can only cause a delay.
	failOpen []*node

	byNamespace map[string][]*workload.Workload
	byRole      map[workload.Role][]*node
	// controlPlane is what every workload needs. newNode is what a workload needs of its Node, by whether the Node has to be
	// ready.
	controlPlane []need
	newNode      map[bool][]need
}

func newGraph(targets []*target.Target, inventory workload.Inventory, stop <-chan struct{}) *graph {
	g := &graph{
		Inventory: inventory, stop: stop,
		providers: map[*workload.Workload]*node{}, byNamespace: map[string][]*workload.Workload{},
	}
	for _, w := range g.Workloads {
		g.byNamespace[w.Object.Namespace] = append(g.byNamespace[w.Object.Namespace], w)
	}
	g.addRoles()
	for _, t := range targets {
		for _, f := range t.Fields {
			g.addWebhook(t, f)
		}
	}
	g.controlPlane = g.guards(g.controlPlaneRequests())
	g.newNode = map[bool][]need{true: g.nodeGuards(true), false: g.nodeGuards(false)}
	for _, n := range g.nodes {
		if n.webhook != nil {
			n.needs = g.needsOfWebhook(n.webhook)
		} else {
			n.needs = slices.Concat(g.guards(g.podRequests(n.workload)), g.platform(n.workload), g.ownWrites(n))
		}
	}
	return g
}

func (g *graph) stopped() bool {
	select {
	case <-g.stop:
		return true
	default:
		return false
	}
}

func (g *graph) add(n *node) *node {
	n.index, g.nodes = len(g.nodes), append(g.nodes, n)
	return n
}

// addRoles adds the workloads that the cluster itself needs, such as kube-proxy. A workload that wants no Pods is skipped,
// except for a DaemonSet in a cluster that has no Nodes.
func (g *graph) addRoles() {
	hasNodes := len(g.Nodes) > 0 || slices.ContainsFunc(g.Workloads, func(w *workload.Workload) bool {
		return w.Ready > 0 || w.Kind == workload.DaemonSet && wantsPods(w)
	})
	g.byRole = map[workload.Role][]*node{}
	for _, w := range g.Workloads {
		if w.Role != workload.NoRole && (wantsPods(w) || !hasNodes && w.Kind == workload.DaemonSet) {
			g.byRole[w.Role] = append(g.byRole[w.Role], g.nodeOf(w))
		}
	}
}

// nodeOf returns the node of a workload, and adds that node to the graph on first use.
func (g *graph) nodeOf(w *workload.Workload) *node {
	if g.providers[w] == nil {
		g.providers[w] = g.add(&node{workload: w})
	}
	return g.providers[w]
}

func wantsPods(w *workload.Workload) bool {
	return w.Replicas > 0
}

func (g *graph) addWebhook(t *target.Target, f target.Field) {
	if !isAdmissionWebhook(f) {
		return
	}
	n := &node{webhook: &webhook{target: t, field: f, matcher: match.New(f.Webhook, g.Namespaces), service: g.serviceOf(f)}}
	if f.FailsOpen {
		g.failOpen = append(g.failOpen, n)
		return
	}
	n.servers = g.serversOf(n.service)
	g.failClosed = append(g.failClosed, g.add(n))
	if MayBlock(f) {
		g.blocking = append(g.blocking, n)
	}
}

// platform returns what a workload needs apart from its own requests.
func (g *graph) platform(w *workload.Workload) []need {
	needs := slices.Concat(g.controlPlane, g.newNode[w.Template.NeedsReadyNode])
	if !w.Template.HostNetwork {
		needs = append(needs, g.oneOrAll(workload.NetworkPlugin, "the network plugin", "")...)
	}
	return needs
}

// oneOrAll returns the needs for the workloads of a role. One of them is needed for certain. In the worst case each is
// needed, since they may be alternatives or a chain. condition may be empty.
func (g *graph) oneOrAll(role workload.Role, why, condition string) (needs []need) {
	all := g.byRole[role]
	if !slices.ContainsFunc(all, func(n *node) bool { return wantsPods(n.workload) }) {
		condition = cmp.Or(condition, "that DaemonSet runs on the Nodes once there are any")
	}
	if len(all) > 0 {
		needs = []need{need{anyOf: all, why: why}.onlyIf(condition)}
	}
	for i := 0; len(all) > 1 && i < len(all); i++ {
		needs = append(needs, need{anyOf: all[i : i+1], why: why}.onlyIf("the other DaemonSets of the same role cannot replace it"))
	}
	return needs
}

func (g *graph) needsOfWebhook(h *webhook) (needs []need) {
	if len(h.servers) == 0 {
		return nil
	}
	needs = append([]need{{anyOf: h.servers, why: "its server"}}, g.route(h)...)
	if service, known := g.Services[h.service]; known {
		needs = append(needs, g.guards(g.endpointRequests(service))...)
	}
	if injectors := g.byRole[workload.Injector]; h.target.Managed && len(injectors) > 0 {
		needs = append(needs, need{anyOf: injectors, why: "which injects its CA", when: caRotated})
	}
	return needs
}
