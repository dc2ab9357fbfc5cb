package dryrun

import (
	"cmp"
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/admission"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// maxResources is the most resources that are tried for one webhook, whose rules may cover every resource.
const maxResources = 8

// resource is an API resource for which a dry run reaches a webhook. Either create or update may be nil.
type resource struct {
	schema.GroupVersionResource
	kind           string
	create, update *match.Action
}

func (r resource) action() *match.Action {
	return cmp.Or(r.update, r.create)
}

func (r resource) newObject(namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(r.GroupVersion().WithKind(r.kind))
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// resourcesFor returns the resources on which a dry run reaches the webhook, with those in builtins.yaml first. If there is
// no such resource, it records why in the webhook's Obstacle.
func (s *session) resourcesFor(ctx context.Context, w *webhook) (found []resource) {
	discovered, err := s.Resources()
	if err != nil {
		w.Obstacle = finding.New(finding.HandlerNotCalled).WithDetail(err.Error())
		return nil
	} else if !w.Webhook.TakesDryRun() {
		w.Obstacle = finding.New(finding.SideEffectsDeclared)
		return nil
	}
	w.Obstacle, w.Unused = finding.New(finding.NoHarmlessRequest), true
	for api := range discovered.Failed {
		w.Unused = w.Unused && !w.covers(api.Group, "")
	}
	apiServices, apiServicesErr := s.apiServices(ctx)
	for _, served := range discovered.Served {
		if !w.covers(served.Group, served.Name) {
			continue
		}
		w.Unused = false
		create, update := w.actionOn(served, admission.Create), w.actionOn(served, admission.Update)
		switch action := cmp.Or(create, update); {
		case action == nil:
		case served.Group != "" && apiServicesErr != nil: // An aggregated API may ignore dryRun.
			w.Obstacle = finding.New(finding.HandlerNotCalled).WithDetail(apiServicesErr.Error())
		case apiServices.Has(served.Version + "." + served.Group):
		case len(found) == 0 || found[len(found)-1].GroupResource() != action.Resource.GroupResource():
			found = append(found, resource{GroupVersionResource: action.Resource, kind: served.Kind, create: create, update: update})
		}
	}
	slices.SortStableFunc(found, func(a, b resource) int { return builtinIndex(a.GroupResource()) - builtinIndex(b.GroupResource()) })
	return found[:min(len(found), maxResources)]
}

// apiServices returns the names of the APIServices that an aggregated server serves.
func (s *session) apiServices(ctx context.Context) (sets.Set[string], error) {
	return s.aggregated.Do(struct{}{}, func() (sets.Set[string], error) {
		all, err := s.Targets(ctx, []*target.Kind{target.BuiltinKind(target.KindAPIService)})
		names := sets.New[string]()
		for _, t := range all {
			if t.CallsServer() {
				names.Insert(t.Key.Name)
			}
		}
		return names, err
	})
}

// covers reports whether the webhook may be called for a resource in any version. An empty name means any resource of the
// group.
func (w *webhook) covers(group, name string) bool {
	name, _, _ = strings.Cut(name, "/")
	if w.Webhook.Conversion != nil {
		return name+"."+group == w.target.Key.Name
	}
	return slices.ContainsFunc(w.Webhook.Rules, func(rule admissionv1.RuleWithOperations) bool {
		return (slices.Contains(rule.APIGroups, group) || slices.Contains(rule.APIGroups, "*")) &&
			slices.ContainsFunc(rule.Resources, func(given string) bool {
				given, _, _ = strings.Cut(given, "/")
				return given == name || given == "*" || name == ""
			})
	})
}

// actionOn returns the action for an operation on a resource, if that is harmless as a dry run and reaches the webhook.
// Otherwise it returns nil.
//
// The only harmless subresources are status and scale: the others connect, evict, bind or issue tokens. A review, which
// cannot be patched, has no dry run.
func (w *webhook) actionOn(served metav1.APIResource, operation admission.Operation) *match.Action {
	name, subresource, _ := strings.Cut(served.Name, "/")
	action := &match.Action{
		Operation: operation, Resource: schema.GroupVersionResource{Group: served.Group, Version: served.Version, Resource: name},
		Subresource: subresource, Kind: served.Kind, Namespaced: served.Namespaced,
	}
	harmless := subresource == "" || operation == admission.Update && (subresource == "status" || subresource == "scale")
	switch conversion := w.Webhook.Conversion; {
	case !harmless || !slices.Contains(served.Verbs, "patch") || served.Group == admissionv1.GroupName: // That group is exempt from webhooks.
	case conversion != nil && served.Version != conversion.Storage && subresource == "", conversion == nil && match.Rules(w.Webhook, action):
		return action
	}
	return nil
}
