package workload

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// ControlPlaneLeases are the names of the Leases in kube-system without which no Pod is created or scheduled.
var ControlPlaneLeases = []string{"kube-controller-manager", "kube-scheduler"}

// InventoryRequest says what to read.
type InventoryRequest struct {
	// Services are the Services that webhooks call. Hosts are the hosts of webhooks' URLs, which may be the addresses of
	// Services.
	Services []types.NamespacedName
	Hosts    []string
	// Nodes asks for every Node. Accounts asks for the ServiceAccounts of the workloads that others need, and Grants for the
	// rights of those ServiceAccounts.
	Nodes, Accounts, Grants bool
	// All asks for every workload and Service, and for the Pods and the References of the webhooks' servers.
	All bool
}

// Inventory is everything that has to start for a cluster to come back.
type Inventory struct {
	Workloads []*Workload
	Services  map[types.NamespacedName]Service
	// Namespaces has the labels of each namespace.
	Namespaces map[string]labels.Set
	// Leases has the names in ControlPlaneLeases that exist.
	Leases []string
	// Nodes is nil unless the Nodes were listed. It has at most one Node, unless the request asked for every Node.
	Nodes     []Node
	APIServer APIServer
	// Complete is true if every read succeeded, so that a Service or a workload that is absent here does not exist.
	Complete bool

	// Pods has some Pods of each requested Service. Unless the request has All set, it has them only for a Service that
	// selects no workload.
	Pods map[types.NamespacedName][]*Pod
	// Missing has, for each server, the objects that its Pods refer to and that do not exist.
	Missing map[*Workload][]Reference
	// Tokenless has the ServiceAccounts that turn automountServiceAccountToken off.
	Tokenless sets.Set[types.NamespacedName]
	Grants    map[types.NamespacedName][]Grant

	// Gaps says what could not be read. The rights that were missing for references and for Grants are kept apart, since a
	// role that shows neither Secrets nor RBAC cannot have those rights.
	Gaps                         Gaps
	ReferenceRights, GrantRights []finding.Right
}

// Inventory reads the requested Services and what they need in order to serve. It returns no error: the result's Gaps says
// what could not be read.
func (r *Reader) Inventory(ctx context.Context, request InventoryRequest) Inventory {
	t := &inventoryRead{request: request, Inventory: Inventory{
		Services: map[types.NamespacedName]Service{}, Namespaces: map[string]labels.Set{}, Pods: map[types.NamespacedName][]*Pod{},
		Missing: map[*Workload][]Reference{}, Tokenless: sets.New[types.NamespacedName](),
	}}
	g := &gatherer{Reader: r}
	t.readWorkloads(ctx, g)
	served := append(t.readServices(ctx, g), request.Services...)
	kube.InParallel(served, func(_ int, key types.NamespacedName) { t.readServer(ctx, r, key) })
	t.Complete = !t.Gaps.Any() && !g.Gaps.Any()

	slices.SortFunc(t.Workloads, func(a, b *Workload) int {
		return cmp.Or(cmp.Compare(a.Object.Namespace, b.Object.Namespace), cmp.Compare(a.Object.Name, b.Object.Name), cmp.Compare(a.Kind, b.Kind))
	})
	t.Workloads = slices.CompactFunc(t.Workloads, func(a, b *Workload) bool { return a.Object.UID == b.Object.UID })
	for _, w := range t.Workloads {
		t.readNamespace(ctx, g, w.Object.Namespace)
	}
	t.readControlPlane(ctx, g)
	t.readAccounts(ctx, g)
	t.Gaps.Add(g.Gaps)
	return t.Inventory
}

// inventoryRead builds an Inventory.
type inventoryRead struct {
	mu sync.Mutex
	Inventory
	request     InventoryRequest
	byNamespace map[string][]*Workload
	// needed are the workloads that others may wait for.
	needed []*Workload
}

// readWorkloads reads every workload if the request has All set. Otherwise it reads the workloads that have a role.
func (t *inventoryRead) readWorkloads(ctx context.Context, g *gatherer) {
	if t.request.All {
		t.Workloads = g.workloadsIn(ctx, "", kindNames...)
		namespaces, err := kube.List[corev1.Namespace](ctx, g.Client)
		g.Gaps.record(err)
		for _, n := range namespaces {
			t.Namespaces[n.Name] = labels.Merge(n.Labels, nil)
		}
	} else {
		injecting, _ := g.deployments(ctx, InjectorLabels)
		candidates := slices.Concat(g.workloadsIn(ctx, "", DaemonSet), g.workloadsIn(ctx, metav1.NamespaceSystem, Deployment), injecting)
		t.Workloads = slices.DeleteFunc(candidates, func(w *Workload) bool { return w.Role == NoRole })
	}
	t.byNamespace = map[string][]*Workload{}
	for _, w := range t.Workloads {
		t.byNamespace[w.Object.Namespace] = append(t.byNamespace[w.Object.Namespace], w)
		if w.Role != NoRole && w.Role != Injector {
			t.needed = append(t.needed, w)
		}
	}
}

// readServices lists all Services if the request needs that, and returns the Services whose address is one of the request's
// hosts.
func (t *inventoryRead) readServices(ctx context.Context, g *gatherer) (addressed []types.NamespacedName) {
	if !t.request.All && len(t.request.Hosts) == 0 {
		return nil
	}
	services, err := kube.ListAs(ctx, g.Client, newService)
	g.Gaps.record(err)
	hosts := sets.New(t.request.Hosts...)
	for _, s := range services {
		if hosts.HasAny(s.Addresses...) {
			addressed = append(addressed, s.Key)
		}
		if t.request.All {
			t.Services[s.Key] = s
		}
	}
	return addressed
}

func (t *inventoryRead) readNamespace(ctx context.Context, g *gatherer, name string) {
	if t.Namespaces[name] != nil {
		return
	}
	if found, err := g.namespaceLabels(ctx, name); g.Gaps.record(err) {
		t.Namespaces[name] = found
	}
}

// readServer adds a Service, and the workloads and Pods behind it.
func (t *inventoryRead) readServer(ctx context.Context, r *Reader, key types.NamespacedName) {
	g, references := &gatherer{Reader: r}, &gatherer{Reader: r}
	service, exists := g.resolveService(ctx, key)
	var servers []*Workload
	var pods []*Pod
	if len(service.Selector) > 0 {
		neighbours := t.byNamespace[service.Key.Namespace]
		if !t.request.All {
			neighbours = g.workloadsIn(ctx, service.Key.Namespace, kindNames...)
		}
		servers = slices.DeleteFunc(slices.Clone(neighbours), func(w *Workload) bool { return !service.Selects(w) })
		if len(servers) == 0 || t.request.All {
			pods = g.selectedPods(ctx, service.Key.Namespace, service.Selector.AsSelector())
		}
	}
	missing := map[*Workload][]Reference{}
	for _, w := range servers {
		if t.request.All {
			missing[w] = references.missingReferences(ctx, w)
		}
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	t.Workloads, t.needed, t.Pods[key] = append(t.Workloads, servers...), append(t.needed, servers...), pods
	maps.Copy(t.Missing, missing)
	if exists {
		t.Services[key] = service
	}
	if len(servers) == 0 {
		t.readNamespace(ctx, g, key.Namespace)
	}
	t.ReferenceRights = append(t.ReferenceRights, references.Gaps.MissingRights...)
	t.Gaps.Add(Gaps{Failed: references.Gaps.Failed})
	t.Gaps.Add(g.Gaps)
}

// resolveService reads a Service. If that is an ExternalName Service which names another Service, it returns the other
// Service.
func (g *gatherer) resolveService(ctx context.Context, key types.NamespacedName) (_ Service, exists bool) {
	object, err := kube.Get[corev1.Service](ctx, g.Client, key.Namespace, key.Name)
	exists = g.Gaps.record(err)
	if named, isAlias := (target.Server{URLHost: object.Spec.ExternalName}).NamedService(); isAlias {
		object, err = kube.Get[corev1.Service](ctx, g.Client, named.Namespace, named.Name)
		g.Gaps.record(err)
	}
	return newService(object), exists
}

// readControlPlane reads the control plane's Leases, the API server's Pod and the Nodes.
func (t *inventoryRead) readControlPlane(ctx context.Context, g *gatherer) {
	t.readNamespace(ctx, g, metav1.NamespaceSystem)
	t.readNamespace(ctx, g, corev1.NamespaceNodeLease)
	for _, name := range ControlPlaneLeases {
		if _, err := kube.Get[coordinationv1.Lease](ctx, g.Client, metav1.NamespaceSystem, name); g.Gaps.record(err) {
			t.Leases = append(t.Leases, name)
		}
	}
	t.APIServer = g.APIServer(ctx)

	var err error
	if t.request.Nodes {
		t.Nodes, err = kube.ListAs(ctx, g.Client, newNode)
	} else if t.request.All {
		t.Nodes, err = kube.ListAs(ctx, g.Client, newNode, client.Limit(1))
	}
	g.Gaps.record(err)
}

// readAccounts reads the ServiceAccounts of the workloads that others need, and their rights, as far as the request asks.
func (t *inventoryRead) readAccounts(ctx context.Context, g *gatherer) {
	accounts := sets.New[types.NamespacedName]()
	for _, w := range t.needed {
		accounts.Insert(w.Template.Account())
	}
	if t.request.Accounts {
		for key := range accounts {
			account, err := kube.Get[corev1.ServiceAccount](ctx, g.Client, key.Namespace, key.Name)
			if g.Gaps.record(err) && !ptr.Deref(account.AutomountServiceAccountToken, true) {
				t.Tokenless.Insert(key)
			}
		}
	}
	if t.request.Grants && len(t.needed) > 1 { // A server's writes count only against the webhooks of other servers.
		rbac := &gatherer{Reader: g.Reader}
		t.Grants, t.GrantRights = rbac.grants(ctx, accounts.UnsortedList()), rbac.Gaps.MissingRights
		g.Gaps.Add(Gaps{Failed: rbac.Gaps.Failed})
	}
}
