package workload

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// InjectorLabels matches the labels that this chart and cert-manager's give the Deployment of an injector, and its Pods.
var InjectorLabels, _ = labels.Parse("app.kubernetes.io/name=cainjector,app.kubernetes.io/component in (injector,cainjector)")

// Injectors finds the Deployments and the Pods of the injectors in all namespaces.
func (r *Reader) Injectors(ctx context.Context) Evidence {
	return r.controller(ctx, InjectorLabels)
}

// controller finds the Deployments and the Pods that match a selector, in all namespaces. The Deployment that is most likely
// meant to run comes first: the Deployment with the most replicas, and then the newest, since a migration leaves the earlier
// injector scaled to 0.
func (r *Reader) controller(ctx context.Context, selector labels.Selector) Evidence {
	g := gatherer{Reader: r}
	g.Workloads, g.Listed = g.deployments(ctx, selector)
	slices.SortStableFunc(g.Workloads, func(a, b *Workload) int {
		return cmp.Or(cmp.Compare(b.Replicas, a.Replicas), b.Created.Compare(a.Created))
	})
	if len(g.Workloads) > 0 {
		g.selectPods(ctx, "", selector)
	}
	return g.Evidence
}

func (g *gatherer) deployments(ctx context.Context, selector labels.Selector) (_ []*Workload, listed bool) {
	found, err := kinds[Deployment].list(ctx, g.Client, client.MatchingLabelsSelector{Selector: selector})
	return found, g.Gaps.record(err)
}
