package coldstart

import (
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/admission"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/text"
)

// verbsFor has the RBAC verbs that lead to each admission operation.
var verbsFor = map[admission.Operation][]string{
	admission.Create: {rbacv1.VerbAll, "create"},
	admission.Update: {rbacv1.VerbAll, "update", "patch"},
	admission.Delete: {rbacv1.VerbAll, "delete", "deletecollection"},
}

// ownWrites returns an undecided need for each webhook that guards something which a workload's ServiceAccount may write.
// Many servers write their CRDs or a Secret before they become ready. A server's own webhooks do not count, since a server
// that needed them could never have been installed.
func (g *graph) ownWrites(n *node) (needs []need) {
	if n.workload.Role == workload.Injector { // Nothing waits for the injector unless a CA has changed.
		return nil
	}
	account := n.workload.Template.Account()
	sender := workload.UserOf(account)
	for i, h := range g.failClosed {
		if slices.Contains(h.servers, n) || len(h.servers) == 0 || g.stopped() {
			continue
		}
		guarded := map[string][]string{}
		for _, grant := range g.Grants[account] {
			for action := range grantedActions(grant, h.field.Webhook.Rules) {
				if h.matcher.Match(match.AdmissionRequest{Action: action, Namespace: grant.Namespace, User: sender}) != match.No {
					guarded[grant.Namespace] = append(guarded[grant.Namespace], path.Join(action.Resource.Resource, action.Subresource))
				}
			}
		}
		for _, namespace := range slices.Sorted(maps.Keys(guarded)) {
			needs = append(needs, need{
				anyOf: g.failClosed[i : i+1], why: "which guards " + text.List(sets.List(sets.New(guarded[namespace]...))),
				namespace: namespace, exemption: exemption{account: account},
			}.onlyIf("its Pods must write such an object before they are ready, which their ServiceAccount is allowed to do"))
		}
	}
	return needs
}

// grantedActions yields the writes that a grant allows and that a webhook's rules may cover.
func grantedActions(grant workload.Grant, rules []admissionv1.RuleWithOperations) iter.Seq[*match.Action] {
	return func(yield func(*match.Action) bool) {
		for _, granted := range grant.Rules {
			for _, rule := range rules {
				for _, action := range commonActions(granted, rule) {
					action.Namespaced = grant.Namespace != "" || rule.Scope != nil && *rule.Scope == admissionv1.NamespacedScope
					if !yield(action) {
						return
					}
				}
			}
		}
	}
}

// commonActions returns the writes that an RBAC rule allows on the groups and resources of a webhook's rule.
func commonActions(granted rbacv1.PolicyRule, rule admissionv1.RuleWithOperations) (actions []*match.Action) {
	for _, group := range common(granted.APIGroups, rule.APIGroups) {
		for _, name := range common(granted.Resources, rule.Resources) {
			resource, subresource, _ := strings.Cut(name, "/")
			for operation, verbs := range verbsFor {
				allowed := slices.ContainsFunc(granted.Verbs, func(verb string) bool { return slices.Contains(verbs, verb) })
				if allowed && len(rule.APIVersions) > 0 && mayHoldUpStart(group, resource) {
					served := schema.GroupVersionResource{Group: group, Version: rule.APIVersions[0], Resource: resource}
					actions = append(actions, &match.Action{Operation: operation, Resource: served, Subresource: subresource})
				}
			}
		}
	}
	return actions
}

// common returns the names that are in both lists. If either list has a wildcard, it returns every name of the other list.
func common(granted, guarded []string) []string {
	hasWildcard := func(name string) bool { return strings.Contains(name, "*") }
	if slices.Contains(granted, "*") {
		return guarded
	}
	return slices.DeleteFunc(slices.Clone(granted), func(name string) bool {
		return !slices.Contains(guarded, name) && !slices.ContainsFunc(guarded, hasWildcard)
	})
}

// mayHoldUpStart reports whether a server might wait for a write to a resource. No server waits for Events or reviews, and
// webhook configurations are never sent to a webhook.
func mayHoldUpStart(group, resource string) bool {
	return resource != "events" && !strings.HasSuffix(resource, "reviews") && group != admissionv1.GroupName
}
