package installed

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// BindingsRight is needed to confirm a Lease or a Deployment.
var BindingsRight = finding.RightTo("list", rbacv1.Resource("clusterrolebindings"))

// trusts reports whether the objects of a namespace can be trusted, because no tenant can have written them. That is so if
// the namespace has a ServiceAccount that may patch targets, since whoever can write there is as good as an administrator
// already. answered is false if the user may not read RBAC.
func (r *Reader) trusts(ctx context.Context, namespace string) (trusted, answered bool, err error) {
	if namespace == metav1.NamespaceSystem || slices.Contains(r.trustedNamespaces, namespace) {
		return true, true, nil
	}
	trusted, err = r.hasInjectorIn.Do(namespace, func() (bool, error) { return r.hasInjector(ctx, namespace) })
	if apierrors.IsForbidden(err) {
		return false, false, nil
	} else if err != nil {
		r.hasInjectorIn = kube.Once[string, bool]{} // The next read asks again.
	}
	return trusted, true, err
}

// hasInjector reports whether a ClusterRoleBinding lets a ServiceAccount of a namespace patch targets.
func (r *Reader) hasInjector(ctx context.Context, namespace string) (bool, error) {
	if !r.client.MayTry(ctx, BindingsRight, "") {
		return false, kube.MissingRightError(BindingsRight)
	}
	bindings, err := kube.List[rbacv1.ClusterRoleBinding](ctx, r.client)
	if err != nil {
		return false, errors.Wrap(err, "listing ClusterRoleBindings")
	}
	isLocal := func(s rbacv1.Subject) bool { return s.Kind == rbacv1.ServiceAccountKind && s.Namespace == namespace }
	for _, binding := range bindings {
		if !slices.ContainsFunc(binding.Subjects, isLocal) {
			continue
		}
		role, err := kube.Get[rbacv1.ClusterRole](ctx, r.client, "", binding.RoleRef.Name)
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
	return len(rule.ResourceNames) == 0 &&
		slices.ContainsFunc(target.BuiltinKinds(), func(kind *target.Kind) bool { return kind.IsCoveredBy(rule, "patch") })
}
