package workload

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"
)

// injectors matches the labels that this chart and cert-manager's give the Deployment of an injector, and its Pods.
var injectors, _ = labels.Parse("app.kubernetes.io/name=cainjector,app.kubernetes.io/component in (injector,cainjector)")

// Injectors finds the Deployments and the Pods of the injectors in all namespaces.
func (r *Reader) Injectors(ctx context.Context) Evidence {
	g := gathering{Reader: r}
	var err error
	g.Workloads, err = listWorkloads(ctx, r.Client, Deployment, "", injectors.String())
	if g.Listed = g.succeeded("list", resourceOf(Deployment), err); len(g.Workloads) > 0 {
		g.listPods(ctx, "", injectors)
	}
	return g.Evidence
}
