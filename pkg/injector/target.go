package injector

import (
	"net/url"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// fieldManager is the name that cert-manager's injector writes under. Users' tools,
// such as Argo CD's ignore rules, already know it.
const fieldManager = "cert-manager-cainjector"

// target is all that is kept of an annotated object. It is never changed once made.
type target struct {
	binding         *binding
	key             types.NamespacedName
	uid             types.UID
	resourceVersion string
	generation      int64
	annotations     map[string]string
	managers        managers
	// content is missing for a bulky kind until it has been read.
	content
}

// content is the part of a target that is not metadata.
type content struct {
	fields     []field
	unsuitable *sources.Refusal
}

// field is one CA field of a target.
type field struct {
	pointer      string
	orphan       bool // its parent has to be created
	certificates bundle.Set
	clean        bool   // it holds no other PEM block
	host         string // the server that it authenticates, if known
}

// managers is what matters of a target's managedFields.
type managers struct {
	// applied and updated are the indexes of the entries under our name: those that
	// cert-manager's injector made by applying, and those that our patches made.
	applied, updated []int
	// others are the other managers that own a CA field.
	others []string
}

// reduce returns the target that an object is, or nil if it is none. It may strip the object.
func (b *binding) reduce(object client.Object, words vocabulary) *target {
	annotations := words.keep(object.GetAnnotations())
	if annotations == nil {
		return nil
	}
	t := &target{
		binding:         b,
		key:             client.ObjectKeyFromObject(object),
		uid:             object.GetUID(),
		resourceVersion: object.GetResourceVersion(),
		generation:      object.GetGeneration(),
		annotations:     annotations,
		managers:        b.kind.managersOf(object),
	}
	if b.kind.bulky {
		return t
	}
	object.SetManagedFields(nil) // They would be most of the conversion's work.
	if whole, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object); err != nil {
		t.unsuitable = sources.Refuse(ReasonTargetUnsuitable, "The object cannot be read: %v", err).WithFix("Report this as a bug")
	} else {
		t.content = b.kind.contentOf(whole)
	}
	return t
}

func (k *Kind) contentOf(object map[string]any) content {
	var c content
	if k.unsuitable != nil {
		c.unsuitable = k.unsuitable(object)
	}
	var last string // A configuration's entries nearly always hold the same bundle, so they share one parse.
	for _, path := range k.paths {
		for _, place := range path.find(object, "") {
			value, isText := place.value.(string)
			if !isText && place.value != nil {
				c.unsuitable = sources.Refuse(ReasonTargetUnsuitable, "The field %s is not a string, and a CA bundle would destroy what it holds", place.pointer).
					WithFix("Correct the kind's fields in --extra-kinds")
			}
			f := field{pointer: place.pointer, orphan: place.parent == nil, host: hostOf(place.parent)}
			if n := len(c.fields); n > 0 && value == last {
				f.certificates, f.clean = c.fields[n-1].certificates, c.fields[n-1].clean
			} else {
				f.certificates, f.clean = bundle.ParseField(k.encoding.decode(value))
			}
			c.fields, last = append(c.fields, f), value
		}
	}
	return c
}

// hostOf returns the name that a client configuration verifies, from its service or its URL.
func hostOf(config map[string]any) string {
	name, _, _ := unstructured.NestedString(config, "service", "name")
	namespace, _, _ := unstructured.NestedString(config, "service", "namespace")
	if name != "" && namespace != "" {
		return name + "." + namespace + ".svc"
	}
	address, _, _ := unstructured.NestedString(config, "url")
	if parsed, err := url.Parse(address); err == nil {
		return parsed.Hostname()
	}
	return ""
}

func (k *Kind) managersOf(object metav1.Object) managers {
	var m managers
	for i, entry := range object.GetManagedFields() {
		switch {
		case entry.Manager != fieldManager:
			if k.ownedBy(entry) && !slices.Contains(m.others, entry.Manager) {
				m.others = append(m.others, entry.Manager)
			}
		case entry.Operation == metav1.ManagedFieldsOperationApply:
			m.applied = append(m.applied, i)
		default:
			m.updated = append(m.updated, i)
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

// certificates returns those that any of the fields holds.
func (c content) certificates() bundle.Set {
	var all bundle.Set
	for _, f := range c.fields {
		all = all.Union(f.certificates)
	}
	return all
}

// with returns a copy of the target that has other content.
func (t *target) with(c content) *target {
	changed := *t
	changed.content = c
	return &changed
}

func displayName(key types.NamespacedName) string {
	return path.Join(key.Namespace, key.Name)
}
