package workload

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
)

// reviewRight is needed to ask what a ServiceAccount may do.
var reviewRight = finding.RightTo("create", authorizationv1.Resource("subjectaccessreviews"))

// UserOf returns the identity that a ServiceAccount's requests have.
func UserOf(account types.NamespacedName) user.Info {
	return &user.DefaultInfo{
		Name:   serviceaccount.MakeUsername(account.Namespace, account.Name),
		Groups: append(serviceaccount.MakeGroupNames(account.Namespace), user.AllAuthenticated),
	}
}

// MayWrite asks whether a ServiceAccount may update or patch a cluster-scoped object. The error is a kube.ReadError.
func (r *Reader) MayWrite(ctx context.Context, account types.NamespacedName, resource schema.GroupResource, name string) (bool, error) {
	for _, verb := range []string{"update", "patch"} {
		if allowed, err := r.May(ctx, account, finding.RightTo(verb, resource), types.NamespacedName{Name: name}); err != nil || allowed {
			return allowed, err
		}
	}
	return false, nil
}

// May asks whether a ServiceAccount has a right to an object. A key without a name or a namespace asks about all such
// objects. The error is a kube.ReadError.
func (r *Reader) May(ctx context.Context, account types.NamespacedName, right finding.Right, key types.NamespacedName) (bool, error) {
	if allowed, _ := r.mayReview.Do(struct{}{}, func() (bool, error) { return r.Client.MayTry(ctx, reviewRight, ""), nil }); !allowed {
		return false, kube.MissingRightError(reviewRight)
	}
	ctx, cancel := kube.RequestContext(ctx, kube.ReadTimeout)
	defer cancel()
	identity := UserOf(account)
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: identity.GetName(), Groups: identity.GetGroups(),
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: right.Verb, Group: right.Group, Resource: right.Resource, Namespace: key.Namespace, Name: key.Name,
		},
	}}
	err := r.Client.Objects.Create(ctx, review)
	return review.Status.Allowed, kube.WithRight(reviewRight, err)
}
