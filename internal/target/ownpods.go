package target

import (
	"cmp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// Match is the answer to a question that missing evidence can leave open.
type Match int

// The answers. Of several conditions that must all hold, the least decides.
const (
	No Match = iota
	Undecided
	Yes
)

// PodLabels is what is known of some Pods. A nil set is unknown, unlike an empty one.
type PodLabels struct {
	Namespace               string
	NamespaceLabels, Labels labels.Set
}

// BlocksPods says whether the Pods cannot be created while calls through the field fail. It follows the API server's rules.
func (f Field) BlocksPods(pods PodLabels) Match {
	w := f.Webhook
	if w == nil || f.FailsOpen || !slices.ContainsFunc(w.Rules, matchesPodCreation) {
		return No
	}
	namespaceLabels := pods.NamespaceLabels
	if namespaceLabels == nil && selectsOnlyByName(w.NamespaceSelector) {
		namespaceLabels = labels.Set{corev1.LabelMetadataName: pods.Namespace}
	}
	match := min(selects(w.NamespaceSelector, namespaceLabels), selects(w.ObjectSelector, pods.Labels))
	if w.HasMatchConditions {
		return min(match, Undecided)
	}
	return match
}

func matchesPodCreation(rule admissionv1.RuleWithOperations) bool {
	hasAny := func(values []string, wanted ...string) bool { return sets.New(values...).HasAny(wanted...) }
	return sets.New(rule.Operations...).HasAny(admissionv1.Create, admissionv1.OperationAll) &&
		hasAny(rule.APIGroups, "", "*") && hasAny(rule.APIVersions, "v1", "*") && hasAny(rule.Resources, "pods", "pods/*", "*", "*/*") &&
		ptr.Deref(rule.Scope, admissionv1.AllScopes) != admissionv1.ClusterScope
}

// selectsOnlyByName reports whether a selector needs no label but the one that every namespace has.
func selectsOnlyByName(selector *metav1.LabelSelector) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return false
	}
	requirements, _ := parsed.Requirements()
	return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() != corev1.LabelMetadataName })
}

func selects(selector *metav1.LabelSelector, set labels.Set) Match {
	switch parsed, err := metav1.LabelSelectorAsSelector(selector); {
	case selector == nil:
		return Yes
	case err != nil || set == nil:
		return Undecided
	case parsed.Matches(set):
		return Yes
	}
	return No
}

// SelectorWithout returns the webhook's namespaceSelector, changed to leave a namespace out.
func (w *Webhook) SelectorWithout(namespace string) *metav1.LabelSelector {
	selector := cmp.Or(w.NamespaceSelector.DeepCopy(), &metav1.LabelSelector{})
	selector.MatchExpressions = append(selector.MatchExpressions,
		metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{namespace}})
	return selector
}
