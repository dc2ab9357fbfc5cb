package workload

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// injectors matches the labels that this chart and cert-manager's give the Deployment of an injector, and its Pods.
var injectors, _ = labels.Parse("app.kubernetes.io/name=cainjector,app.kubernetes.io/component in (injector,cainjector)")

// Injectors finds the Deployments and the Pods of the injectors in all namespaces.
func (r *Reader) Injectors(ctx context.Context) Evidence {
	g := gathering{Reader: r}
	g.Workloads, g.Listed = g.injectorDeployments(ctx)
	if len(g.Workloads) > 0 {
		g.selectPods(ctx, "", injectors)
	}
	return g.Evidence
}

func (g *gathering) injectorDeployments(ctx context.Context) (_ []*Workload, listed bool) {
	found, err := kinds[Deployment].list(ctx, g.Client, client.MatchingLabelsSelector{Selector: injectors})
	return found, g.Gaps.note(err)
}
