// Package deployer recognises the tool that keeps an object as its manifest says, and so undoes a change made by hand.
package deployer

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/internal/text"
)

// Deployer names a release, a Kustomization or an Application. The zero value is none.
type Deployer struct {
	Tool Tool
	Name string
}

// Tool is the kind of thing that deploys.
type Tool string

// The tools.
const (
	Helm              Tool = "the Helm release"
	FluxHelmRelease   Tool = "Flux's HelmRelease"
	FluxKustomization Tool = "Flux's Kustomization"
	ArgoCD            Tool = "Argo CD's Application"
)

const maxNameLength = 150

// Of reads the marks that each tool leaves. Flux and Argo CD come first, since they may run Helm.
func Of(object metav1.Object) Deployer {
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	application, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	byArgoCD := func(e metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(e.Manager, "argocd") }
	if slices.ContainsFunc(object.GetManagedFields(), byArgoCD) {
		application = cmp.Or(application, labels["argocd.argoproj.io/instance"], labels["app.kubernetes.io/instance"]) // Tracking by label.
	}
	for _, d := range []Deployer{
		{FluxHelmRelease, path.Join(labels["helm.toolkit.fluxcd.io/namespace"], labels["helm.toolkit.fluxcd.io/name"])},
		{FluxKustomization, path.Join(labels["kustomize.toolkit.fluxcd.io/namespace"], labels["kustomize.toolkit.fluxcd.io/name"])},
		{ArgoCD, cmp.Or(application, labels["argocd.argoproj.io/instance"])},
		{Helm, path.Join(annotations["meta.helm.sh/release-namespace"], annotations["meta.helm.sh/release-name"])},
	} {
		if d.Name != "" {
			return Deployer{d.Tool, text.Clip(d.Name, maxNameLength)}
		}
	}
	return Deployer{}
}

// String returns the tool and the name, as in "the Helm release apps/shop".
func (d Deployer) String() string {
	return string(d.Tool) + " " + d.Name
}

// Advice returns the sentence on how to make a change to an object last, or "" if nothing would undo it.
// change is in the imperative, as in "set replicas to 1".
func (d Deployer) Advice(object, change string) string {
	undoing, where := "may undo that at its next sync", "Git"
	switch d.Tool {
	case "":
		return ""
	case Helm:
		undoing, where = "may undo that at its next upgrade", "its chart or values"
	case FluxKustomization:
		undoing = "undoes that at its next sync"
	case FluxHelmRelease, ArgoCD:
	}
	return fmt.Sprintf("The %s is managed by %s, which %s. In %s, %s", object, d, undoing, where, change)
}
