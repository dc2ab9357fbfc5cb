// Package deployer recognises the tool that deploys an object, such as Helm, Flux or Argo CD. Such a tool undoes a change
// made by hand, so a fix that patches the object also says where to make the change last.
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

// Deployer says which tool or controller manages an object. The zero value means that no manager is known.
type Deployer struct {
	// Tool and Name identify the Helm release, the Kustomization or the Application.
	Tool Tool
	Name string
	// Controller names a program in the cluster that writes the object. Of does not set it, since finding a controller
	// depends on the object's kind.
	Controller string
	// Conflicts is true if Helm or kubectl applies the object server-side. Neither forces, so a field that another manager has
	// changed fails the next apply.
	Conflicts bool
}

// Tool is a kind of deploy tool, worded for use in a sentence.
type Tool string

// The deploy tools that Of recognises.
const (
	Helm              Tool = "the Helm release"
	FluxHelmRelease   Tool = "Flux's HelmRelease"
	FluxKustomization Tool = "Flux's Kustomization"
	ArgoCD            Tool = "Argo CD's Application"
)

const maxNameLength = 150

// Of finds an object's deploy tool by the labels, annotations and field managers that each tool leaves. Flux and Argo CD
// take precedence over Helm, since they may run Helm.
func Of(object metav1.Object) Deployer {
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	application, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	byArgoCD := func(e metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(e.Manager, "argocd") }
	if slices.ContainsFunc(object.GetManagedFields(), byArgoCD) {
		application = cmp.Or(application, labels["argocd.argoproj.io/instance"], labels["app.kubernetes.io/instance"]) // Tracking by label.
	}
	conflicts := slices.ContainsFunc(object.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return e.Operation == metav1.ManagedFieldsOperationApply && (e.Manager == "helm" || e.Manager == "kubectl")
	})
	for _, d := range []Deployer{
		{Tool: FluxHelmRelease, Name: path.Join(labels["helm.toolkit.fluxcd.io/namespace"], labels["helm.toolkit.fluxcd.io/name"])},
		{Tool: FluxKustomization, Name: path.Join(labels["kustomize.toolkit.fluxcd.io/namespace"], labels["kustomize.toolkit.fluxcd.io/name"])},
		{Tool: ArgoCD, Name: cmp.Or(application, labels["argocd.argoproj.io/instance"])},
		{Tool: Helm, Name: path.Join(annotations["meta.helm.sh/release-namespace"], annotations["meta.helm.sh/release-name"])},
	} {
		if d.Name != "" {
			return Deployer{Tool: d.Tool, Name: text.Clip(d.Name, maxNameLength), Conflicts: conflicts && d.Tool == Helm}
		}
	}
	return Deployer{Conflicts: conflicts}
}

// toolManagers are the prefixes of the field managers of kubectl and of deploy tools.
var toolManagers = []string{
	"kubectl", "before-first-apply", "helm", "argocd", "kustomize-controller", "fleetagent", "kapp",
	"terraform", "hashicorp", "pulumi", "openapi-generator", "velero",
}

// IsTool reports whether a field manager is kubectl or a deploy tool, which writes only what a manifest says. Any other
// manager counts as a controller.
func IsTool(manager string) bool {
	return slices.ContainsFunc(toolManagers, func(prefix string) bool { return strings.HasPrefix(strings.ToLower(manager), prefix) })
}

// ControlledBy returns the deployer with its Controller set. controller may be empty.
func (d Deployer) ControlledBy(controller string) Deployer {
	d.Controller = text.Clip(controller, maxNameLength)
	return d
}

// WithoutConflict returns the deployer for a change that cannot conflict with its next apply, such as a new annotation or a
// deletion.
func (d Deployer) WithoutConflict() Deployer {
	d.Conflicts = false
	return d
}

// IsSameRelease reports whether two objects are known to be deployed together.
func (d Deployer) IsSameRelease(other Deployer) bool {
	return d.Tool != "" && d.Tool == other.Tool && d.Name == other.Name
}

// String returns the tool and the name, as in "the Helm release apps/shop".
func (d Deployer) String() string {
	return string(d.Tool) + " " + d.Name
}

// Advice says how to make a change to an object last. It returns "" if nothing would undo the change. object is the object's
// kind, and change is in the imperative, as in "set replicas to 1".
func (d Deployer) Advice(object, change string) string {
	managed := fmt.Sprintf("The %s is managed by %s", object, d)
	switch {
	case d.Controller != "":
		return fmt.Sprintf("The %s is written by %s, so this fix lasts only until that controller writes the %s again. "+
			"In the controller's settings, %s", object, d.Controller, object, change)
	case d.Tool == Helm && d.Conflicts:
		return fmt.Sprintf("%s. The next upgrade will conflict with this fix and stop half applied, unless the chart has the value "+
			"in exactly this form. In the chart or its values, %s, and give that upgrade --force-conflicts", managed, change)
	case d.Conflicts:
		return fmt.Sprintf("The %s was applied server-side. The next apply will conflict with this fix and fail, unless the manifest has "+
			"the value in exactly this form. In the manifest, %s, and give that apply --force-conflicts", object, change)
	case d.Tool == Helm:
		return fmt.Sprintf("%s, which may undo this fix at its next upgrade. In the chart or its values, %s", managed, change)
	case d.Tool == FluxKustomization:
		return fmt.Sprintf("%s, which undoes this fix at its next sync. In Git, %s", managed, change)
	case d.Tool != "":
		return fmt.Sprintf("%s, which may undo this fix at its next sync. In Git, %s", managed, change)
	}
	return ""
}
