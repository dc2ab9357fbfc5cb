package lint

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/lint/manifest"
	"github.com/cainjector/cainjector/internal/target"
)

var (
	clusterRoleKind        = schema.GroupKind{Group: rbacv1.GroupName, Kind: "ClusterRole"}
	clusterRoleBindingKind = schema.GroupKind{Group: rbacv1.GroupName, Kind: "ClusterRoleBinding"}
)

// clusterRBAC has the ClusterRoles and the ClusterRoleBindings of the input. Only cluster-wide RBAC can allow a write to a
// built-in target.
type clusterRBAC struct {
	roles    []*rbacv1.ClusterRole
	bindings []*rbacv1.ClusterRoleBinding
	// rules caches the results of rulesOf.
	rules map[string][]rbacv1.PolicyRule
}

// add adds a ClusterRole or a ClusterRoleBinding. It skips an object that does not fit its type, since such an object grants
// nothing.
func (r *clusterRBAC) add(o *manifest.Object) {
	role, binding := &rbacv1.ClusterRole{}, &rbacv1.ClusterRoleBinding{}
	if o.GetKind() == clusterRoleKind.Kind && runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, role) == nil {
		r.roles = append(r.roles, role)
	}
	if o.GetKind() == clusterRoleBindingKind.Kind && runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, binding) == nil {
		r.bindings = append(r.bindings, binding)
	}
}

// rulesOf returns the rules of a ClusterRole, including the rules of the roles that it aggregates.
func (r *clusterRBAC) rulesOf(name string) []rbacv1.PolicyRule {
	return memo(&r.rules, name, func() []rbacv1.PolicyRule { return r.aggregate(name) })
}

func (r *clusterRBAC) aggregate(name string) (rules []rbacv1.PolicyRule) {
	if name == "cluster-admin" {
		return []rbacv1.PolicyRule{{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"*"}}}
	}
	var selectors []metav1.LabelSelector
	for _, role := range r.roles {
		if role.Name == name && role.AggregationRule != nil {
			selectors = append(selectors, role.AggregationRule.ClusterRoleSelectors...)
		}
	}
	for _, role := range r.roles {
		selects := func(selector metav1.LabelSelector) bool { return match.Labels(&selector, role.Labels) == match.Yes }
		if role.Name == name || slices.ContainsFunc(selectors, selects) {
			rules = append(rules, role.Rules...)
		}
	}
	return rules
}

// grantsOf returns what the input's ClusterRoleBindings allow a ServiceAccount to do.
func (in *input) grantsOf(account types.NamespacedName) (grants []workload.Grant) {
	for _, binding := range in.rbac.bindings {
		if (workload.Binding{Subjects: binding.Subjects}).Binds(account) {
			grants = append(grants, workload.Grant{Rules: in.rbac.rulesOf(binding.RoleRef.Name)})
		}
	}
	return grants
}

// fillsOwnBundle reports whether the input lets a ServiceAccount write a target, as it does for a server or a Job that fills the bundle
// in. A rule that covers every target of the kind counts only in the namespace of the target's Service, and never for an injector,
// which writes only annotated targets.
func (in *input) fillsOwnBundle(kind *target.Kind, name, serviceNamespace string) bool {
	isBesideServer := func(s rbacv1.Subject) bool {
		return s.Kind == rbacv1.ServiceAccountKind && (s.Namespace == serviceNamespace || s.Namespace == "") &&
			!slices.ContainsFunc(in.workloadsIn(serviceNamespace), func(w *workload.Workload) bool {
				return w.Role == workload.Injector && w.Template.ServiceAccount == s.Name
			})
	}
	for _, binding := range in.rbac.bindings {
		for _, rule := range in.rbac.rulesOf(binding.RoleRef.Name) {
			if !kind.IsCoveredBy(rule, "update", "patch") {
				continue
			}
			if slices.Contains(rule.ResourceNames, name) || len(rule.ResourceNames) == 0 && slices.ContainsFunc(binding.Subjects, isBesideServer) {
				return true
			}
		}
	}
	return false
}
