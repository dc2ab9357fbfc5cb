package deployer

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOf(t *testing.T) {
	type marks = map[string]string
	helm := marks{"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "apps"}
	instance := marks{"app.kubernetes.io/instance": "shop"}
	applied := func(manager string) []metav1.ManagedFieldsEntry {
		return []metav1.ManagedFieldsEntry{{Manager: manager, Operation: metav1.ManagedFieldsOperationApply}}
	}
	for want, object := range map[Deployer]metav1.ObjectMeta{
		{}:                              {Labels: instance},
		{Conflicts: true}:               {ManagedFields: applied("kubectl")},
		{Tool: Helm, Name: "apps/shop"}: {Annotations: helm, ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "helm"}}},
		{Tool: Helm, Name: "apps/shop", Conflicts: true}: {Annotations: helm, ManagedFields: applied("helm")},
		{Tool: FluxHelmRelease, Name: "flux/shop"}:       {Annotations: helm, Labels: marks{"helm.toolkit.fluxcd.io/name": "shop", "helm.toolkit.fluxcd.io/namespace": "flux"}},
		{Tool: FluxKustomization, Name: "flux/apps"}:     {ManagedFields: applied("kubectl"), Labels: marks{"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "flux"}},
		{Tool: ArgoCD, Name: "store"}:                    {Annotations: marks{"argocd.argoproj.io/tracking-id": "store:apps/Deployment:shop/hook"}},
		{Tool: ArgoCD, Name: "shop"}:                     {Labels: instance, ManagedFields: applied("argocd-controller")},
	} {
		if got := Of(&object); got != want || (got.Advice("target", "change it") == "") != (want == Deployer{}) {
			t.Errorf("got %#v, want %#v", got, want)
		}
	}
}

func TestIsTool(t *testing.T) {
	for manager, want := range map[string]bool{
		"kubectl-client-side-apply": true, "helm-controller": true, "Terraform": true, "argocd-application-controller": true,
		"manager": false, "gatekeeper": false, "pilot-discovery": false,
	} {
		if IsTool(manager) != want {
			t.Errorf("IsTool(%q) is not %t", manager, want)
		}
	}
}
