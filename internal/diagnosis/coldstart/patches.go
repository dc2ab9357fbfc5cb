package coldstart

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

// exemption is a change to a webhook that lets some requests pass while the webhook is down. Exactly one of its fields is
// set.
type exemption struct {
	namespace string
	// nodes exempts the requests of a new Node. unnamedPods repairs a matchCondition that fails on a Pod which has no name
	// yet.
	nodes, unnamedPods bool
	account            types.NamespacedName
}

// frees reports whether the exemption ends a need for its webhook.
func (e exemption) frees(needed *need) bool {
	return e == needed.exemption || e.namespace != "" && e.namespace == needed.namespace
}

// change is an edit of one field of a webhook's entry.
type change struct {
	// advice says what to do and what that costs. summary is a short form of the advice, for the sentence on the target's
	// deploy tool.
	advice, summary string
	field           string
	// value is JSON. If it is a list, the patch merges its items into the entry's list.
	value string
}

// changeFor returns the edit that makes the last of the exemptions, assuming that the earlier exemptions have been applied.
func (h *webhook) changeFor(exemptions []exemption) change {
	switch last := exemptions[len(exemptions)-1]; {
	case last.nodes:
		return h.excludeNodeRequests()
	case last.unnamedPods:
		return h.readGenerateName()
	case last.namespace == "":
		return h.excludeServiceAccount(last.account)
	}
	var namespaces []string
	for _, e := range exemptions {
		if e.namespace != "" {
			namespaces = append(namespaces, e.namespace)
		}
	}
	return h.excludeNamespaces(namespaces...)
}

// excludeNamespaces returns the edit that excludes namespaces from the webhook. The advice names only the last namespace.
func (h *webhook) excludeNamespaces(namespaces ...string) change {
	selector := cmp.Or(h.field.Webhook.NamespaceSelector.DeepCopy(), &metav1.LabelSelector{})
	selector.MatchExpressions = append(selector.MatchExpressions,
		metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: namespaces})
	last := namespaces[len(namespaces)-1]
	return change{
		advice: fmt.Sprintf("Exclude the namespace %s from the webhook %s. The webhook will then not check anything in %[1]s",
			last, h.field.Entry()),
		summary: "exclude the namespace " + last + " in the webhook's namespaceSelector",
		field:   "namespaceSelector", value: toJSON(selector),
	}
}

// excludeNodeRequests returns the edit that lets a new Node's requests pass. A webhook that guards nothing else is set to
// fail open, since a matchCondition would leave it nothing to check.
func (h *webhook) excludeNodeRequests() change {
	names, tests := sets.New[string](), sets.New[string]()
	for _, s := range joinSteps {
		if match.Rules(h.field.Webhook, &s.Action) {
			names.Insert(s.Resource.Resource)
			tests.Insert(s.Resource.Group + "/" + s.Resource.Resource)
		}
	}
	guardsMore := func(rule admissionv1.RuleWithOperations) bool {
		return slices.ContainsFunc(rule.Resources, func(resource string) bool { return !names.Has(strings.Split(resource, "/")[0]) })
	}
	if !slices.ContainsFunc(h.field.Webhook.Rules, guardsMore) {
		return change{
			advice:  "Let " + h.field.Entry() + " fail open. Requests will then pass unchecked while the webhook is down",
			summary: "set failurePolicy to Ignore", field: "failurePolicy", value: toJSON(admissionv1.Ignore),
		}
	}
	return h.addCondition("the requests for "+text.List(sets.List(names)), admissionv1.MatchCondition{
		Name: "not-new-nodes", Expression: `!(request.resource.group + "/" + request.resource.resource in ` + toJSON(sets.List(tests)) + ")",
	})
}

func (h *webhook) excludeServiceAccount(account types.NamespacedName) change {
	name := strings.TrimRight(text.Clip("not-"+account.Namespace+"."+account.Name, validation.LabelValueMaxLength), "-.")
	return h.addCondition("the requests of ServiceAccount "+account.String(),
		admissionv1.MatchCondition{Name: name, Expression: "request.userInfo.username != " + toJSON(workload.UserOf(account).GetName())})
}

// addCondition returns the edit that excludes requests by a matchCondition. requests describes those requests.
func (h *webhook) addCondition(requests string, condition admissionv1.MatchCondition) change {
	return change{
		advice:  fmt.Sprintf("Have %s skip %s. The webhook will then never check those requests", h.field.Entry(), requests),
		summary: "add the same matchCondition", field: "matchConditions", value: toJSON([]admissionv1.MatchCondition{condition}),
	}
}

func (h *webhook) readGenerateName() change {
	return change{
		advice:  "Have the conditions of " + h.field.Entry() + " read generateName where a Pod has no name",
		summary: "change the webhook's matchConditions in the same way",
		field:   "matchConditions", value: toJSON(match.WithGenerateName(h.field.Webhook.MatchConditions)),
	}
}

// patch returns the fix that makes an edit. It works even when a cycle has closed, because a webhook configuration is never
// sent to webhooks.
func (h *webhook) patch(c change) finding.Fix {
	patch := fmt.Sprintf(`{"webhooks":[{"name":%s,%q:%s}]}`, toJSON(h.field.Entry()), c.field, c.value)
	return finding.NewFix(c.advice, h.target.AsObject().Kubectl("patch", "-p", patch)).
		WithDeployerAdvice(h.target.Deployer, "target", c.summary)
}

// edit words an edit as advice for a manifest.
func (h *webhook) edit(c change) string {
	return fmt.Sprintf("Give webhook %s the %s %s", h.field.Entry(), c.field, c.value)
}

// toJSON encodes a value without HTML escaping, so that the operators in an expression stay readable.
func toJSON[T any](value T) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Only strings and the API's own types are given.
	return strings.TrimSpace(encoded.String())
}
