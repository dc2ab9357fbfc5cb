package dryrun

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

// requestChooser searches for requests that the API server would send to one webhook.
type requestChooser struct {
	*session
	*webhook
	// matcher is nil for a conversion webhook, which takes any object.
	matcher *match.Matcher
	// namespace is where a new object is created. It is empty if the namespaceSelector selects no namespace.
	namespace string
	// errs are the errors of the reads and the writes that could not be made.
	errs []error
}

// requestsFor yields the requests that the user may make, the best first, and whether each is certain to reach the webhook.
// If it runs out of requests, it records why in the webhook's Obstacle.
func (s *session) requestsFor(ctx context.Context, w *webhook) iter.Seq2[*ProbeRequest, bool] {
	return func(yield func(*ProbeRequest, bool) bool) {
		resources := s.resourcesFor(ctx, w)
		if len(resources) == 0 {
			return
		}
		c := &requestChooser{session: s, webhook: w}
		if w.Webhook.Conversion == nil {
			c.matcher = match.New(w.Webhook, s.namespaceLabels(ctx))
		}
		c.namespace = c.chooseNamespace(ctx)
		for _, propose := range []func(context.Context, resource) []*ProbeRequest{c.onExisting, c.onNew} {
			for _, r := range resources {
				for _, request := range propose(ctx, r) {
					// Only some fields of the object are known, and a matchCondition may read any field. So a match is
					// certain only without conditions.
					if result := c.match(request); result != match.No && !yield(request, result == match.Yes && len(w.Webhook.MatchConditions) == 0) {
						return
					}
				}
			}
		}
		w.Obstacle = finding.New(finding.NoObjectSelected)
		if rights := finding.RightNames(kube.MissingRights(c.errs...)); len(rights) > 0 {
			w.Obstacle = finding.New(finding.DryRunForbidden).WithEvidence("You may not " + text.List(rights))
		} else if err := cmp.Or(c.errs...); err != nil {
			w.Obstacle = finding.New(finding.HandlerNotCalled).WithDetail(err.Error())
		}
	}
}

func (c *requestChooser) match(r *ProbeRequest) match.Certainty {
	if c.matcher == nil {
		return match.Yes
	}
	result := c.matcher.Match(r.matchable())
	if r.Resource == namespaces { // A namespaceSelector applies to the labels of a Namespace itself.
		return min(result, match.Labels(c.Webhook.NamespaceSelector, r.Object.GetLabels()))
	}
	return result
}

// chooseNamespace returns a namespace that the webhook selects, and prefers "default". If the namespaces cannot be listed,
// it also tries the namespaces that the webhook names.
func (c *requestChooser) chooseNamespace(ctx context.Context) string {
	names := slices.Sorted(maps.Keys(c.namespaceLabels(ctx)))
	if len(names) == 0 {
		selected := match.LabelsFor(c.Webhook.NamespaceSelector, nil)[corev1.LabelMetadataName]
		names = []string{selected, metav1.NamespaceDefault, c.Server.Service.Namespace}
	} else if slices.Contains(names, metav1.NamespaceDefault) {
		names = slices.Insert(names, 0, metav1.NamespaceDefault)
	}
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
	for _, name := range names {
		if name != "" && (c.matcher == nil || c.matcher.Namespace(name) != match.No) {
			return name
		}
	}
	return ""
}

// permitted returns the request in a slice, or nil if the user may not make the request.
func (c *requestChooser) permitted(ctx context.Context, r *ProbeRequest) []*ProbeRequest {
	right := finding.RightTo("create", r.Resource.GroupResource())
	if r.Operation == admission.Update {
		right.Verb, right.Subresource = "patch", r.Subresource
	}
	if !c.may(ctx, right, r.Object.GetNamespace()) {
		c.errs = append(c.errs, kube.MissingRightError(right))
		return nil
	}
	return []*ProbeRequest{r}
}

// onExisting proposes an empty patch of an existing object, and the creation of a copy of that object.
func (c *requestChooser) onExisting(ctx context.Context, r resource) (requests []*ProbeRequest) {
	isSecret := r.GroupResource() == corev1.Resource("secrets")
	if isSecret && r.create != nil { // Never send a real Secret to a webhook if a made-up Secret will do.
		return nil
	}
	object := c.existing(ctx, r)
	if object == nil {
		return nil
	}
	if r.update != nil {
		requests = c.permitted(ctx, &ProbeRequest{Action: *r.update, Object: object})
	}
	// A patch that adds an annotation may fail on an object that has no annotations. So a mutating webhook is sent such an
	// object where possible.
	bare := c.Webhook.Mutating && len(c.Webhook.MatchConditions) == 0 && len(object.GetAnnotations()) > 0
	if r.create == nil || len(requests) > 0 && !bare {
		return requests
	}
	content, err := get[map[string]any](ctx, c.session, r.GroupVersionResource, object.GetNamespace(), object.GetName())
	if err != nil {
		c.errs = append(c.errs, err)
		return requests
	}
	// The copy has the name of its original, so it could not be stored even without dryRun.
	duplicate := &unstructured.Unstructured{Object: *content}
	duplicate.Object["metadata"] = runtime.DeepCopyJSONValue(object.Object["metadata"])
	delete(duplicate.Object, "status")
	if bare {
		duplicate.SetAnnotations(nil)
	}
	return append(c.permitted(ctx, &ProbeRequest{Action: *r.create, Object: duplicate}), requests...)
}

// existing returns the metadata of an object that the webhook selects, or nil.
func (c *requestChooser) existing(ctx context.Context, r resource) *unstructured.Unstructured {
	key := listKey{resource: r.GroupVersionResource, selector: match.Selector(c.Webhook.ObjectSelector)}
	if conversion := c.Webhook.Conversion; conversion != nil {
		key.resource.Version = conversion.Storage // Listing the storage version needs no conversion.
	}
	scopes := []string{""}
	if r.action().Namespaced && c.namespace != "" { // The first cluster-wide page may have no object in a selected namespace.
		scopes = append(scopes, c.namespace)
	}
	for _, key.namespace = range scopes {
		listed, err := c.list(ctx, key)
		for _, found := range listed {
			object := r.newObject(found.Namespace, found.Name)
			object.SetLabels(found.Labels)
			object.SetAnnotations(found.Annotations)
			if c.match(&ProbeRequest{Action: *r.action(), Object: object}) != match.No {
				return object
			}
		}
		if err == nil && len(listed) < pageSize {
			break
		}
		if err != nil && r.create == nil {
			c.errs = append(c.errs, err)
		}
	}
	return nil
}

// onNew proposes the creation of a minimal valid object, with the labels and in the namespace that the webhook's selectors
// ask for.
func (c *requestChooser) onNew(ctx context.Context, r resource) []*ProbeRequest {
	if r.create == nil || r.create.Namespaced && c.namespace == "" {
		return nil
	}
	request := &ProbeRequest{Action: *r.create, Object: r.newObject("", dryRunObjectName)}
	wanted := match.LabelsFor(c.Webhook.ObjectSelector, nil)
	if r.create.Namespaced {
		request.Object.SetNamespace(c.namespace)
	} else if r.GroupVersionResource == namespaces {
		wanted[corev1.LabelMetadataName] = dryRunObjectName
		wanted = match.LabelsFor(c.Webhook.NamespaceSelector, wanted)
		request.Object.SetName(cmp.Or(wanted[corev1.LabelMetadataName], dryRunObjectName))
	}
	if len(wanted) > 0 {
		request.Object.SetLabels(wanted)
	}
	if len(c.permitted(ctx, request)) == 0 {
		return nil
	}
	if err := c.fill(ctx, request); errors.Is(err, errUnknownContent) {
		return nil
	} else if err != nil {
		c.errs = append(c.errs, err)
		return nil
	}
	return []*ProbeRequest{request}
}
