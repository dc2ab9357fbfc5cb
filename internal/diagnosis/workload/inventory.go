package workload

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/target"
)

// maxInventoryReads bounds the Services that are being read at once.
const maxInventoryReads = 16

var (
	leases  = coordinationv1.SchemeGroupVersion.WithResource("leases")
	nodes   = corev1.SchemeGroupVersion.WithResource("nodes")
	budgets = policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets")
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
		injectors, err := listWorkloads(ctx, r.Client, Deployment, "", injectors.String())
		g.succeeded("list", resourceOf(Deployment), err)
		t.Workloads = slices.DeleteFunc(
			slices.Concat(g.workloadsIn(ctx, DaemonSet, ""), injectors),
			func(w *Workload) bool { return w.Role == NoRole },
		)
	}

	var reading errgroup.Group
	reading.SetLimit(maxInventoryReads)
	for _, key := range served {
		reading.Go(func() error {
			t.readServer(ctx, &gathering{Reader: r}, key)
			return nil
		})
	}
	_ = reading.Wait() // Failures are part of the inventory.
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
		if _, err := r.metadataOf(
			ctx,
			objectKey{leases, types.NamespacedName{Namespace: metav1.NamespaceSystem, Name: name}},
		); g.succeeded(
			"get",
			leases,
			err,
		) {
			t.Leases = append(t.Leases, name)
		}
	}
	t.Gaps.add(g.Gaps)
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
	if namespace, err := g.metadataOf(ctx, objectKey{namespaces, types.NamespacedName{Name: name}}); g.succeeded("get", namespaces, err) {
		t.Namespaces[name] = labels.Merge(namespace.Labels, nil)
	}
}

func (t *inventoryRead) readAll(ctx context.Context, g *gathering) {
	for _, kind := range kinds {
		t.Workloads = append(t.Workloads, g.workloadsIn(ctx, kind, "")...)
	}
	found, err := g.listServices(ctx)
	g.succeeded("list", services, err)
	for _, s := range found {
		t.Services[s.Key] = s
	}
	err = eachItem(ctx, g.Client, namespaces, func(n *corev1.Namespace) { t.Namespaces[n.Name] = labels.Merge(n.Labels, nil) })
	g.succeeded("list", namespaces, err)

	var some metav1.PartialObjectMetadataList
	g.succeeded("list", nodes, kube.Read(ctx, g.Client.Get(nodes, "").Param("limit", "2"), &some))
	t.SeveralNodes, t.Budgets = len(some.Items) > 1, map[string][]labels.Selector{}
	err = eachItem(ctx, g.Client, budgets, func(b *policyv1.PodDisruptionBudget) {
		if selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector); err == nil {
			t.Budgets[b.Namespace] = append(t.Budgets[b.Namespace], selector)
		}
	})
	if !g.succeeded("list", budgets, err) {
		t.Budgets = nil
	}
}

// readServer adds a Service and what stands behind it.
func (t *inventoryRead) readServer(ctx context.Context, g *gathering, key types.NamespacedName) {
	var found []*Workload
	var behind []*Pod
	var object corev1.Service
	exists := g.succeeded("get", services, kube.Read(ctx, g.Client.Get(services, key.Namespace).Name(key.Name), &object))
	service := newService(&object)
	if named, is := (target.Server{URLHost: service.ExternalName}).NamedService(); is && exists {
		object = corev1.Service{}
		g.succeeded("get", services, kube.Read(ctx, g.Client.Get(services, named.Namespace).Name(named.Name), &object))
		service = newService(&object) // It stands in for the alias.
	}
	if len(service.Selector) > 0 && !t.all {
		for _, kind := range kinds {
			found = append(found, g.workloadsIn(ctx, kind, service.Key.Namespace)...)
		}
		found = slices.DeleteFunc(found, func(w *Workload) bool { return !service.Selects(w) })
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
	t.Gaps.add(g.Gaps)
}
