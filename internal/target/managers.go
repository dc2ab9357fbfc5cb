package target

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FieldManager is the name that cert-manager's injector writes under, and so does this one.
// Users' tools, such as Argo CD's ignore rules, already know it.
const FieldManager = "cert-manager-cainjector"

// Managers is what matters of a target's managedFields.
type Managers struct {
	// Applied and Updated are the indexes of the entries under FieldManager: those that
	// cert-manager's injector made by applying, and those that our patches made.
	Applied, Updated []int
	// Others are the other managers that own a CA field.
	Others []string
}

func managersOf(kind *Kind, object metav1.Object) Managers {
	var m Managers
	for i, entry := range object.GetManagedFields() {
		switch {
		case entry.Manager != FieldManager:
			if kind.ownedBy(entry) && !slices.Contains(m.Others, entry.Manager) {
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
