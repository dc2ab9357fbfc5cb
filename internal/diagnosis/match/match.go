// Package match says whether the API server would send a request to an admission webhook. It uses the API server's own
// libraries, and does no I/O.
//
// Package dryrun uses it to choose a request, and package coldstart to find the webhooks that a workload waits for.
package match

import (
	"cmp"
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/cainjector/cainjector/internal/target"
)

// Certainty says whether a request matches. Missing evidence can leave it undecided.
type Certainty int

// The results, in order. For conditions that must all hold, the result is the minimum.
const (
	No Certainty = iota
	Undecided
	Yes
)

// Action is an operation on a resource, which rules are matched against. A Matcher caches its results by the Action's
// address.
type Action struct {
	Operation   admission.Operation
	Resource    schema.GroupVersionResource
	Subresource string
	Kind        string
	Namespaced  bool
}

// AdmissionRequest is an action on one object. Nil Labels are unknown, and empty Labels are known to be empty.
type AdmissionRequest struct {
	*Action
	Namespace, Name string
	Labels          labels.Set
	User            user.Info
	DryRun          bool
	// NameIsGenerated is true if the API server makes the name from generateName, which it does after the mutating webhooks.
	NameIsGenerated bool
	// Object returns the known fields of the object. A condition that reads any other field is undecided.
	Object func() map[string]any
}

func (r AdmissionRequest) attributes(object runtime.Object) admission.Attributes {
	var old runtime.Object
	if r.Operation != admission.Create {
		old = object
	}
	if r.Operation == admission.Delete {
		object = nil
	}
	return admission.NewAttributesRecord(object, old, r.Resource.GroupVersion().WithKind(r.Kind), r.Namespace, r.Name,
		r.Resource, r.Subresource, r.Operation, nil, r.DryRun, r.User)
}

// withoutName returns the request as it is before its name is generated.
func (r AdmissionRequest) withoutName() AdmissionRequest {
	named := r.Object
	r.Name, r.Object = "", func() map[string]any {
		object := maps.Clone(named())
		metadata, _ := object["metadata"].(map[string]any)
		metadata = maps.Clone(metadata)
		delete(metadata, "name")
		object["metadata"] = metadata
		return object
	}
	return r
}

// Rules reports whether any of a webhook's rules covers an action. It ignores matchPolicy, so the action's resource must be
// served in only one version.
func Rules(w *target.Webhook, action *Action) bool {
	request := AdmissionRequest{Action: action}
	if action.Namespaced {
		request.Namespace = metav1.NamespaceDefault
	}
	attributes := request.attributes(nil)
	return slices.ContainsFunc(w.Rules, func(rule admissionv1.RuleWithOperations) bool {
		return (&rules.Matcher{Rule: rule, Attr: attributes}).Matches()
	})
}

// Matcher matches requests against one webhook, and caches the results that do not depend on the object. It is not safe for
// concurrent use.
type Matcher struct {
	webhook               *target.Webhook
	namespaceLabels       map[string]labels.Set
	objects, inNamespaces selector
	conditions            *conditions
	// withGenerateName is nil unless WithGenerateName changes the conditions of a mutating webhook.
	withGenerateName *conditions
	actions          map[*Action]bool
	namespaces       map[string]Certainty
}

// New returns a matcher for a webhook. namespaceLabels has the labels of the namespaces that are known.
func New(w *target.Webhook, namespaceLabels map[string]labels.Set) *Matcher {
	m := &Matcher{
		webhook: w, namespaceLabels: namespaceLabels, objects: parse(w.ObjectSelector), inNamespaces: parse(w.NamespaceSelector),
		conditions: newConditions(w.MatchConditions),
		actions:    map[*Action]bool{}, namespaces: map[string]Certainty{},
	}
	if changed := WithGenerateName(w.MatchConditions); w.Mutating && !slices.Equal(changed, w.MatchConditions) {
		m.withGenerateName = newConditions(changed)
	}
	return m
}

// Match says whether the API server would call the webhook for a request.
func (m *Matcher) Match(r AdmissionRequest) Certainty {
	result := m.Selects(r)
	if result == No {
		return No
	}
	if r.NameIsGenerated && m.webhook.Mutating {
		r = r.withoutName()
	}
	return min(result, m.conditions.match(r))
}

// FailsWithoutName reports whether a condition fails because it reads a name that is not generated yet. The API server then
// refuses the request without calling a fail-closed webhook. repaired is what Match would return under the conditions of
// WithGenerateName.
func (m *Matcher) FailsWithoutName(r AdmissionRequest) (fails bool, repaired Certainty) {
	if m.withGenerateName == nil || !r.NameIsGenerated || m.Selects(r) != Yes {
		return false, No
	}
	r = r.withoutName()
	repaired = m.withGenerateName.match(r)
	return repaired != Undecided && m.conditions.match(r) == Undecided, repaired
}

// Selects is like Match, but skips the matchConditions, which cost far more than the rules and the selectors.
func (m *Matcher) Selects(r AdmissionRequest) Certainty {
	covered, known := m.actions[r.Action]
	if !known {
		covered = Rules(m.webhook, r.Action)
		m.actions[r.Action] = covered
	}
	if !covered {
		return No
	}
	return min(m.Namespace(r.Namespace), m.objects.match(r.Labels))
}

// Namespace says whether the namespaceSelector matches a namespace. It always matches a cluster-scoped object, whose
// namespace is "".
func (m *Matcher) Namespace(name string) Certainty {
	if name == "" || m.webhook.NamespaceSelector == nil {
		return Yes
	}
	result, known := m.namespaces[name]
	if !known {
		set := m.namespaceLabels[name]
		result = m.inNamespaces.match(set)
		if set == nil {
			result = m.inNamespaces.matchName(name)
		}
		m.namespaces[name] = result
	}
	return result
}

// selector is a parsed label selector. With no requirements it matches everything. invalid is true if the selector did not
// parse.
type selector struct {
	requirements labels.Requirements
	invalid      bool
}

func parse(given *metav1.LabelSelector) selector {
	parsed, err := metav1.LabelSelectorAsSelector(cmp.Or(given, &metav1.LabelSelector{}))
	if err != nil {
		return selector{invalid: true}
	}
	requirements, _ := parsed.Requirements()
	return selector{requirements: requirements}
}

func (s selector) match(set labels.Set) Certainty {
	if s.invalid || set == nil && len(s.requirements) > 0 {
		return Undecided
	}
	if slices.ContainsFunc(s.requirements, func(r labels.Requirement) bool { return !r.Matches(set) }) {
		return No
	}
	return Yes
}

// matchName matches a namespace whose labels are unknown, by the kubernetes.io/metadata.name label that every namespace has.
func (s selector) matchName(namespace string) Certainty {
	byName, onOtherLabel := s, func(r labels.Requirement) bool { return r.Key() != corev1.LabelMetadataName }
	byName.requirements = slices.DeleteFunc(slices.Clone(s.requirements), onOtherLabel)
	result := byName.match(labels.Set{corev1.LabelMetadataName: namespace})
	if len(byName.requirements) < len(s.requirements) {
		return min(result, Undecided)
	}
	return result
}

// Labels says whether a selector matches labels that are known.
func Labels(given *metav1.LabelSelector, set labels.Set) Certainty {
	return parse(given).match(labels.Merge(set, nil))
}

// Selector returns a selector as the labelSelector parameter of a list.
func Selector(given *metav1.LabelSelector) string {
	return labels.NewSelector().Add(parse(given).requirements...).String()
}

// LabelsFor returns a copy of base with the smallest change that satisfies a selector. The result does not match a selector
// that contradicts itself.
func LabelsFor(given *metav1.LabelSelector, base labels.Set) labels.Set {
	set := labels.Merge(base, nil)
	for _, r := range parse(given).requirements {
		switch operator := r.Operator(); {
		case r.Matches(set):
		case operator == selection.NotIn || operator == selection.DoesNotExist:
			delete(set, r.Key())
		default:
			set[r.Key()] = append(r.ValuesUnsorted(), "true")[0]
		}
	}
	return set
}
