package deployer

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOf(t *testing.T) {
	type marks = map[string]string
	helm := marks{"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "apps"}
	instance := marks{"app.kubernetes.io/instance": "shop"}
	for want, object := range map[Deployer]metav1.ObjectMeta{
		{}:                               {Labels: instance},
		{Helm, "apps/shop"}:              {Annotations: helm},
		{FluxHelmRelease, "flux/shop"}:   {Annotations: helm, Labels: marks{"helm.toolkit.fluxcd.io/name": "shop", "helm.toolkit.fluxcd.io/namespace": "flux"}},
		{FluxKustomization, "flux/apps"}: {Labels: marks{"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "flux"}},
		{ArgoCD, "store"}:                {Annotations: marks{"argocd.argoproj.io/tracking-id": "store:apps/Deployment:shop/hook"}},
		{ArgoCD, "shop"}:                 {Labels: instance, ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "argocd-controller"}}},
	} {
		if got := Of(&object); got != want || (got.Advice("target", "change it") == "") != (want == Deployer{}) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
