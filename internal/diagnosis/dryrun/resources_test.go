package dryrun

import (
	"context"
	"fmt"
	"testing"

	"github.com/pkg/errors"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

func TestOnlyHarmlessRequestsAreChosen(t *testing.T) {
	all := metav1.Verbs{"create", "get", "list", "patch"}
	served := []metav1.APIResource{
		{Version: "v1", Name: "pods", Verbs: all}, {Version: "v1", Name: "pods/status", Verbs: all}, {Version: "v1", Name: "pods/proxy", Verbs: all},
		{Version: "v1", Name: "pods/eviction", Verbs: metav1.Verbs{"create"}},
		{Group: "authorization.k8s.io", Version: "v1", Name: "subjectaccessreviews", Verbs: metav1.Verbs{"create"}},
		{Group: "aggregated.example.com", Version: "v1", Name: "widgets", Verbs: all},
		{Group: "example.com", Version: "v2", Name: "widgets", Verbs: all}, {Group: "example.com", Version: "v1", Name: "widgets", Verbs: all},
	}
	aggregated := &target.Target{Kind: target.BuiltinKind(target.KindAPIService), Key: types.NamespacedName{Name: "v1.aggregated.example.com"}}
	aggregated.Fields = []target.Field{{Server: target.Server{URLHost: "api"}}}

	for name, c := range map[string]struct {
		operation       admissionv1.OperationType
		group, resource string
		sideEffects     admissionv1.SideEffectClass
		listErr         error
		want            string
	}{
		"everything":                          {"*", "*", "*/*", "None", nil, "[/v1, Resource=pods example.com/v2, Resource=widgets]"},
		"everything, with APIServices unread": {"*", "*", "*/*", "None", errors.New("forbidden"), "[/v1, Resource=pods]"},
		"a status":                            {"UPDATE", "", "pods/status", "NoneOnDryRun", nil, "[/v1, Resource=pods]"},
		"a connection":                        {"*", "", "pods/proxy", "None", nil, string(finding.NoHarmlessRequest)},
		"an eviction":                         {"CREATE", "", "pods/eviction", "None", nil, string(finding.NoHarmlessRequest)},
		"a deletion":                          {"DELETE", "*", "*", "None", nil, string(finding.NoHarmlessRequest)},
		"a review":                            {"*", "authorization.k8s.io", "*", "None", nil, string(finding.NoHarmlessRequest)},
		"an aggregated API":                   {"*", "aggregated.example.com", "*", "None", nil, string(finding.NoHarmlessRequest)},
		"side effects":                        {"*", "*", "*", "Unknown", nil, string(finding.SideEffectsDeclared)},
		"a CRD that is not installed":         {"*", "absent.example.com", "*", "None", nil, "unused"},
	} {
		s := &session{Caller: Caller{
			Resources: func() (kube.Resources, error) { return kube.Resources{Served: served}, nil },
			Targets: func(context.Context, []*target.Kind) ([]*target.Target, error) {
				return []*target.Target{aggregated}, c.listErr
			},
		}}
		w := &webhook{Field: target.Field{Webhook: &target.Webhook{SideEffects: c.sideEffects, Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{c.operation},
			Rule:       admissionv1.Rule{APIGroups: []string{c.group}, APIVersions: []string{"*"}, Resources: []string{c.resource}},
		}}}}}
		found := s.resourcesFor(t.Context(), w)
		got := fmt.Sprint(found)
		if w.Unused {
			got = "unused"
		} else if len(found) == 0 {
			got = string(w.Obstacle.Cause)
		}
		if got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
