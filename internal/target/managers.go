package target

import (
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/internal/deployer"
)

// FieldManager is the field manager of the injector's writes. cert-manager's injector uses the same name, so users' tools,
// such as Argo CD's ignore rules, already know it.
const FieldManager = "cert-manager-cainjector"

// Managers summarizes a target's managedFields.
type Managers struct {
	// Applied and Updated are indexes of the entries under FieldManager. cert-manager's injector makes Apply entries, and
	// our patches make Update entries.
	Applied, Updated []int
	// Others are the other managers that own a CA field.
	Others []string
	// Writer is the manager in Others whose entry is the latest, and Written is the time of that entry.
	Writer  string
	Written time.Time
	// Changed is when anyone last changed the object, apart from its status.
	Changed time.Time
	// ApplierConflicts is true if a manager in Others applies without force, as Helm 4 and kubectl do. Once the injector has
	// taken the field, that manager's next apply fails with a conflict.
	ApplierConflicts bool
	// ArgoCD is true if Argo CD manages the object. Argo CD's rule to ignore a field manager works only while that manager
	// has an entry.
	ArgoCD bool
}

const argoCDPrefix = "argocd"

// appliesWithForce reports whether a field manager belongs to Argo CD or Flux, which always apply with force.
func appliesWithForce(manager string) bool {
	return strings.HasPrefix(manager, argoCDPrefix) || manager == "kustomize-controller" || manager == "helm-controller"
}

func managersOf(kind *Kind, object metav1.Object) Managers {
	var m Managers
	for i, entry := range object.GetManagedFields() {
		if entry.Time != nil && entry.Subresource == "" && entry.Time.After(m.Changed) {
			m.Changed = entry.Time.Time
		}
		switch {
		case entry.Manager != FieldManager:
			m.ArgoCD = m.ArgoCD || strings.HasPrefix(entry.Manager, argoCDPrefix)
			if !kind.ownedBy(entry) {
				continue
			}
			m.ApplierConflicts = m.ApplierConflicts || entry.Operation == metav1.ManagedFieldsOperationApply && !appliesWithForce(entry.Manager)
			if entry.Time != nil && !entry.Time.Time.Before(m.Written) {
				m.Writer, m.Written = entry.Manager, entry.Time.Time
			}
			if !slices.Contains(m.Others, entry.Manager) {
				m.Others = append(m.Others, entry.Manager)
			}
		case entry.Operation == metav1.ManagedFieldsOperationApply:
			m.Applied = append(m.Applied, i)
		default:
			m.Updated = append(m.Updated, i)
		}
	}
	return m
}

func (k *Kind) ownedBy(entry metav1.ManagedFieldsEntry) bool {
	if entry.FieldsV1 == nil {
		return false
	}
	fieldSet := entry.FieldsV1.GetRawString()
	return slices.ContainsFunc(k.paths, func(p fieldPath) bool { return p.ownedIn(fieldSet) })
}

// controllerOf names the controller that manages a target's rules or Service, and not only its bundle. It returns "" if no
// controller does.
func controllerOf(object metav1.Object) string {
	if owner := metav1.GetControllerOf(object); owner != nil {
		return owner.Kind + " " + owner.Name
	}
	for _, entry := range object.GetManagedFields() {
		if entry.Manager == FieldManager || entry.FieldsV1 == nil || deployer.IsTool(entry.Manager) {
			continue
		}
		if fieldSet := entry.FieldsV1.GetRawString(); strings.Contains(fieldSet, `"f:rules"`) || strings.Contains(fieldSet, `"f:service"`) {
			return strconv.Quote(entry.Manager)
		}
	}
	return ""
}

// WrittenByController reports whether a CA field was last written by a program that is neither an injector nor a deploy tool.
func (m Managers) WrittenByController() bool {
	return m.Writer != "" && !deployer.IsTool(m.Writer)
}

// EditedByHand reports whether a CA field was last written with kubectl edit or kubectl patch.
func (m Managers) EditedByHand() bool {
	return slices.Contains(m.Others, "kubectl-edit") || slices.Contains(m.Others, "kubectl-patch")
}

// WrittenByChart reports whether a CA field was last written by a tool that renders charts.
func (m Managers) WrittenByChart() bool {
	return strings.Contains(m.Writer, "helm") || strings.Contains(m.Writer, argoCDPrefix)
}

// Writers returns all the field managers that own a CA field, including the injector.
func (m Managers) Writers() []string {
	if len(m.Applied)+len(m.Updated) > 0 {
		return append(slices.Clip(m.Others), FieldManager)
	}
	return m.Others
}
