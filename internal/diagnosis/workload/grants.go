package workload

import (
	"cmp"
	"context"
	"slices"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/cainjector/cainjector/internal/cluster/kube"
)

// Grant is the rules of a role that is bound to a ServiceAccount.
type Grant struct {
	// Namespace is the namespace of the RoleBinding. It is empty for a ClusterRoleBinding.
	Namespace string
	Rules     []rbacv1.PolicyRule
}

// Binding is the reduced form of a RoleBinding or a ClusterRoleBinding.
type Binding struct {
	// Namespace is empty for a ClusterRoleBinding.
	Namespace string
	Role      rbacv1.RoleRef
	Subjects  []rbacv1.Subject
}

// Binds reports whether a ServiceAccount is among the binding's subjects. The group of all authenticated users does not
// count.
func (b Binding) Binds(account types.NamespacedName) bool {
	return slices.ContainsFunc(b.Subjects, func(s rbacv1.Subject) bool {
		switch s.Kind {
		case rbacv1.ServiceAccountKind:
			return s.Name == account.Name && cmp.Or(s.Namespace, b.Namespace) == account.Namespace
		case rbacv1.UserKind:
			return serviceaccount.MatchesUsername(account.Namespace, account.Name, s.Name)
		}
		return slices.Contains(serviceaccount.MakeGroupNames(account.Namespace), s.Name)
	})
}

// grants returns what RBAC allows each ServiceAccount to do. It reads the roles, because an access review cannot answer for
// a webhook whose rules have "*".
func (g *gatherer) grants(ctx context.Context, accounts []types.NamespacedName) map[types.NamespacedName][]Grant {
	clusterWide, err := kube.ListAs(ctx, g.Client, func(b *rbacv1.ClusterRoleBinding) Binding { return Binding{"", b.RoleRef, b.Subjects} })
	g.Gaps.record(err)
	namespaced, err := kube.ListAs(ctx, g.Client, func(b *rbacv1.RoleBinding) Binding { return Binding{b.Namespace, b.RoleRef, b.Subjects} })
	g.Gaps.record(err)

	grants := map[types.NamespacedName][]Grant{}
	for _, binding := range slices.Concat(clusterWide, namespaced) {
		rules := sync.OnceValue(func() []rbacv1.PolicyRule { return g.rulesOf(ctx, binding) })
		for _, account := range accounts {
			if binding.Binds(account) {
				grants[account] = append(grants[account], Grant{binding.Namespace, rules()})
			}
		}
	}
	return grants
}

func (g *gatherer) rulesOf(ctx context.Context, binding Binding) []rbacv1.PolicyRule {
	if binding.Role.Kind == "Role" {
		role, err := kube.Get[rbacv1.Role](ctx, g.Client, binding.Namespace, binding.Role.Name)
		g.Gaps.record(err)
		return role.Rules
	}
	role, err := kube.Get[rbacv1.ClusterRole](ctx, g.Client, "", binding.Role.Name)
	g.Gaps.record(err)
	return role.Rules
}
