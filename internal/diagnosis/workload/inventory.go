package workload

import (
	"cmp"
	"context"
	"slices"
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/target"
)

// ControlPlaneLeases are the names of those in kube-system without which no Pod is created or scheduled.
var ControlPlaneLeases = []string{"kube-controller-manager", "kube-scheduler"}

// Inventory is what has to start, for a cluster to come back.
type Inventory struct {
	Workloads []*Workload
	Services  map[types.NamespacedName]Service
	// Namespaces has the labels of each.
	Namespaces map[string]labels.Set
	// Leases has those of the ControlPlaneLeases that exist.
	Leases []string
	// Complete is true if a Service or a workload that is absent does not exist.
	Complete bool

	// Pods has some of those behind each Service that was asked for, unless a workload accounts for them and not all was asked for.
	Pods map[types.NamespacedName][]*Pod
	// Budgets has the selectors of each namespace's PodDisruptionBudgets. It is nil unless they were listed.
	Budgets      map[string][]labels.Selector
	SeveralNodes bool

	Gaps Gaps
}

// Inventory reads some Services and what they need to serve. With all, it reads every workload and Service too. It never
// fails: the result says what it lacks.
func (r *Reader) Inventory(ctx context.Context, served []types.NamespacedName, all bool) Inventory {
	t := &inventoryRead{all: all, Inventory: Inventory{
		Services: map[types.NamespacedName]Service{}, Namespaces: map[string]labels.Set{}, Pods: map[types.NamespacedName][]*Pod{},
	}}
	g := &gathering{Reader: r}
	if all {
		t.readAll(ctx, g)
	} else {
		injecting, _ := g.deployments(ctx, injectors)
		candidates := append(g.workloadsIn(ctx, "", DaemonSet), injecting...)
		t.Workloads = slices.DeleteFunc(candidates, func(w *Workload) bool { return w.Role == NoRole })
	}

	kube.InParallel(served, func(_ int, key types.NamespacedName) { t.readServer(ctx, &gathering{Reader: r}, key) })
	t.Complete = !t.Gaps.Any() && !g.Gaps.Any()

	slices.SortFunc(t.Workloads, func(a, b *Workload) int {
		return cmp.Or(cmp.Compare(a.Object.Namespace, b.Object.Namespace), cmp.Compare(a.Object.Name, b.Object.Name), cmp.Compare(a.Kind, b.Kind))
	})
	t.Workloads = slices.CompactFunc(t.Workloads, func(a, b *Workload) bool { return a.Object.UID == b.Object.UID })
	t.readNamespace(ctx, g, metav1.NamespaceSystem)
	for _, w := range t.Workloads {
		t.readNamespace(ctx, g, w.Object.Namespace)
	}
	for _, name := range ControlPlaneLeases {
		if _, err := kube.Get[coordinationv1.Lease](ctx, r.Client, metav1.NamespaceSystem, name); g.Gaps.note(err) {
			t.Leases = append(t.Leases, name)
		}
	}
	t.Gaps.Add(g.Gaps)
	return t.Inventory
}

// inventoryRead is the work on one Inventory.
type inventoryRead struct {
	mu sync.Mutex
	Inventory
	all bool
}

func (t *inventoryRead) readNamespace(ctx context.Context, g *gathering, name string) {
	if t.Namespaces[name] != nil {
		return
	}
	if found, err := g.namespaceLabels(ctx, name); g.Gaps.note(err) {
		t.Namespaces[name] = found
	}
}

func (t *inventoryRead) readAll(ctx context.Context, g *gathering) {
	t.Workloads = g.workloadsIn(ctx, "", kindNames...)
	services, err := kube.ListAs(ctx, g.Client, newService)
	g.Gaps.note(err)
	for _, s := range services {
		t.Services[s.Key] = s
	}
	namespaces, err := kube.List[corev1.Namespace](ctx, g.Client)
	g.Gaps.note(err)
	for _, n := range namespaces {
		t.Namespaces[n.Name] = labels.Merge(n.Labels, nil)
	}
	nodes, err := kube.List[corev1.Node](ctx, g.Client, client.Limit(2))
	t.SeveralNodes = g.Gaps.note(err) && len(nodes) > 1

	budgets, err := kube.List[policyv1.PodDisruptionBudget](ctx, g.Client)
	if g.Gaps.note(err) {
		t.Budgets = map[string][]labels.Selector{}
	}
	for _, b := range budgets {
		if selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector); err == nil {
			t.Budgets[b.Namespace] = append(t.Budgets[b.Namespace], selector)
		}
	}
}

// readServer adds a Service and what stands behind it.
func (t *inventoryRead) readServer(ctx context.Context, g *gathering, key types.NamespacedName) {
	var found []*Workload
	var behind []*Pod
	object, err := kube.Get[corev1.Service](ctx, g.Client, key.Namespace, key.Name)
	exists, service := g.Gaps.note(err), newService(object)
	if named, is := (target.Server{URLHost: service.ExternalName}).NamedService(); is && exists {
		object, err = kube.Get[corev1.Service](ctx, g.Client, named.Namespace, named.Name)
		g.Gaps.note(err)
		service = newService(object) // It stands in for the alias.
	}
	if len(service.Selector) > 0 && !t.all {
		found = slices.DeleteFunc(g.workloadsIn(ctx, service.Key.Namespace, kindNames...), func(w *Workload) bool { return !service.Selects(w) })
	}
	if len(service.Selector) > 0 && len(found) == 0 {
		behind = g.selectedPods(ctx, service.Key.Namespace, service.Selector.AsSelector())
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Workloads, t.Pods[key] = append(t.Workloads, found...), behind; exists {
		t.Services[key] = service
	}
	if len(found) == 0 {
		t.readNamespace(ctx, g, key.Namespace)
	}
	t.Gaps.Add(g.Gaps)
}
