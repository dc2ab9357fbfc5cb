package lint

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/target"
)

// checkCycles simulates a cold start of the input. A cycle is an error if the input has all of the cycle's workloads, and
// the cycle does not depend on a rotation.
func (in *input) checkCycles(ctx context.Context, checks map[*target.Target]*targetCheck, targets []*target.Target) {
	for _, cycle := range coldstart.Analyze(targets, in.inventory(targets), ctx.Done()).Cycles {
		if cycle.Undecided() {
			continue
		}
		t, f := cycle.Entry()
		severity := SeverityError
		if cycle.Inferred() || cycle.NeedsRotation() {
			severity = SeverityWarning
		}
		checks[t].add(severity, path.Dir(path.Dir(f.Pointer))+"/rules", f.Entry(), cycle.Finding().WithFix("%s", cycle.ManifestFix()))
	}
}

// inventory returns the input as an inventory. A workload that names no namespace is placed in the namespace of each Service
// that selects it.
func (in *input) inventory(targets []*target.Target) workload.Inventory {
	found := workload.Inventory{
		Services:   map[types.NamespacedName]workload.Service{},
		Namespaces: map[string]labels.Set{},
		Leases:     workload.ControlPlaneLeases,
		Grants:     map[types.NamespacedName][]workload.Grant{},
		Tokenless:  sets.New[types.NamespacedName](),
	}
	placed := sets.New[corev1.ObjectReference]()
	place := func(w workload.Workload, namespace string) {
		w.Object.Namespace, w.Replicas = namespace, 1
		if namespace == "" || hasVariable(namespace) || placed.Has(w.Object) {
			return
		}
		placed.Insert(w.Object)
		w.Template.Key.Namespace = namespace
		for _, account := range in.byName[objectName{accountKind, w.Template.ServiceAccount}].within(namespace) {
			if account.Object["automountServiceAccountToken"] == false {
				found.Tokenless.Insert(w.Template.Account())
			}
		}
		found.Workloads = append(found.Workloads, &w)
	}
	for _, namespace := range slices.Sorted(maps.Keys(in.workloads)) {
		for _, w := range in.workloads[namespace] {
			place(*w, namespace)
		}
	}
	for _, t := range targets {
		for _, f := range t.Fields {
			key := cmp.Or(coldstart.ServiceOf(f), in.byClusterIP[f.Server.URLHost])
			if _, known := found.Services[key]; known || !in.byName[objectName{serviceKind, key.Name}].has(key.Namespace) {
				continue
			}
			service := in.service(key)
			found.Services[key] = workload.Service{
				Key: key, Labels: service.labels, Selector: service.spec.Selector, Addresses: []string{service.spec.ClusterIP},
				Ports: portsOf(service.spec),
			}
			if w := service.selected(); w != nil {
				place(*w, key.Namespace)
				account := types.NamespacedName{Namespace: key.Namespace, Name: w.Template.ServiceAccount}
				found.Grants[account] = in.grantsOf(account)
			}
		}
	}
	for name, namesakes := range in.byName {
		if name.kind == namespaceKind {
			given := textMap(namesakes.first, "metadata", "labels")
			found.Namespaces[name.name] = labels.Merge(given, labels.Set{corev1.LabelMetadataName: name.name})
		}
	}
	return found
}

func portsOf(service corev1.ServiceSpec) (ports []int32) {
	for _, port := range service.Ports {
		ports = append(ports, port.Port)
	}
	return ports
}
