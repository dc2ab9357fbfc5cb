package lease

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

var (

	// BindingsRight is needed to confirm a lease.
	BindingsRight = finding.RightTo("list", rbacv1.Resource("clusterrolebindings"))

	errRBACForbidden = errors.New("ClusterRoles and their bindings may not be read")
)

// leaseTrust says where no tenant can have written a lease. Whoever can write in the namespace of a ServiceAccount
// that may patch targets is as good as an administrator already.
type leaseTrust struct {
	client *kube.Client
	given  sets.Set[string]
	asked  map[string]trustAnswer
}

type trustAnswer struct {
	trusted bool
	err     error
}

func newLeaseTrust(client *kube.Client, namespaces []string) *leaseTrust {
	return &leaseTrust{client: client, given: sets.New(namespaces...).Insert(metav1.NamespaceSystem), asked: map[string]trustAnswer{}}
}

func (t *leaseTrust) believes(ctx context.Context, namespace string) (bool, error) {
	if t.given.Has(namespace) {
		return true, nil
	}
	answer, known := t.asked[namespace]
	if !known {
		if answer.trusted, answer.err = t.hasInjector(ctx, namespace); apierrors.IsForbidden(answer.err) {
			answer.err = errRBACForbidden
		}
		if answer.err == nil || errors.Is(answer.err, errRBACForbidden) {
			t.asked[namespace] = answer
		}
	}
	return answer.trusted, answer.err
}

// hasInjector reports whether a ClusterRoleBinding lets a ServiceAccount of a namespace patch targets.
func (t *leaseTrust) hasInjector(ctx context.Context, namespace string) (bool, error) {
	if allowed, err := t.client.Allowed(ctx, BindingsRight, ""); !allowed {
		return false, cmp.Or(err, errRBACForbidden)
	}
	bindings, err := kube.List[rbacv1.ClusterRoleBinding](ctx, t.client)
	if err != nil {
		return false, errors.Wrap(err, "listing ClusterRoleBindings")
	}
	isLocal := func(s rbacv1.Subject) bool { return s.Kind == rbacv1.ServiceAccountKind && s.Namespace == namespace }
	for _, binding := range bindings {
		if !slices.ContainsFunc(binding.Subjects, isLocal) {
			continue
		}
		role, err := kube.Get[rbacv1.ClusterRole](ctx, t.client, "", binding.RoleRef.Name)
		if client.IgnoreNotFound(err) != nil {
			return false, errors.Wrap(err, "reading a ClusterRole")
		}
		if slices.ContainsFunc(role.Rules, patchesTargets) {
			return true, nil
		}
	}
	return false, nil
}

// patchesTargets reports whether a rule covers every object of some built-in kind.
func patchesTargets(rule rbacv1.PolicyRule) bool {
	covers := func(values []string, value string) bool { return sets.New(values...).HasAny(value, "*") }
	return len(rule.ResourceNames) == 0 && covers(rule.Verbs, "patch") &&
		slices.ContainsFunc(target.BuiltinKinds(), func(kind *target.Kind) bool {
			return covers(rule.APIGroups, kind.GroupResource().Group) && covers(rule.Resources, kind.GroupResource().Resource)
		})
}
