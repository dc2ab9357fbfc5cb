package finding

import (
	"fmt"
	"path"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Right is a verb on a resource, or else on a path such as /metrics.
type Right struct {
	Verb, Group, Resource, Subresource, Path string
}

// RightTo returns the right to use a verb on a resource.
func RightTo(verb string, resource schema.GroupResource) Right {
	return Right{Verb: verb, Group: resource.Group, Resource: resource.Resource}
}

// String returns the right as kubectl auth can-i takes it, as in "get pods/proxy".
func (r Right) String() string {
	return r.Verb + " " + path.Join(r.Path, schema.GroupResource{Group: r.Group, Resource: r.Resource}.String(), r.Subresource)
}

// RightNames returns the rights as sorted strings, without repeats.
func RightNames(rights []Right) []string {
	names := sets.New[string]()
	for _, right := range rights {
		names.Insert(right.String())
	}
	return sets.List(names)
}

// MissingRights returns sentences that list the missing rights, and name the smallest of the chart's roles that grants them
// all.
func MissingRights(rights []Right) string {
	role := "rbac.viewRole"
	if slices.ContainsFunc(rights, func(r Right) bool {
		return r.Subresource != "" || r.Resource == "secrets" || r.Group == authorizationv1.GroupName || r.Group == rbacv1.GroupName
	}) {
		role = "rbac.statusRole"
	}
	return fmt.Sprintf("You lack the rights to %s. The chart's %s has them.", strings.Join(RightNames(rights), ", "), role)
}
