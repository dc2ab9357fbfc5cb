package injector

import (
	"context"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
)

// finder reads targets from the API server.
type finder struct {
	client   *kube.Client
	resolver *resolve.Resolver
	// selector, if set, limits what is listed.
	selector labels.Selector
	// unmanaged also finds the objects that have no annotation. Their Annotations are nil.
	unmanaged bool
}

// clientFor returns nil for a kind that is not served, and so has no targets.
func (f finder) clientFor(ctx context.Context, kind *target.Kind) (*kindClient, error) {
	served, err := discover(ctx, f.client, kind)
	if errors.Is(err, kube.ErrNotServed) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return newKindClient(f.client, kind, served)
}

// reduce returns nil for an object that is of no interest.
func (f finder) reduce(kind *target.Kind, object client.Object) *target.Target {
	if t := f.resolver.Target(kind, object); t != nil || !f.unmanaged {
		return t
	}
	return target.New(kind, object, nil)
}

// list returns the targets of a kind, with their content. It holds one page of objects at a time.
func (f finder) list(ctx context.Context, kind *target.Kind) (found []*target.Target, _ error) {
	objects, err := f.clientFor(ctx, kind)
	if objects == nil {
		return nil, err
	}
	if kind.IsMetadataOnly() && f.unmanaged { // Nothing in a CRD's metadata shows whether it has a conversion webhook.
		err := objects.eachCRD(ctx, f.selector, func(object client.Object, content target.Content) {
			if t := f.reduce(kind, object).WithContent(content); t.Annotations != nil || t.CallsServer() {
				found = append(found, t)
			}
		})
		return found, err
	}

	collection := objects.collection()
	if f.selector != nil {
		requirements, _ := f.selector.Requirements()
		if collection.Selector == nil {
			collection.Selector = labels.NewSelector()
		}
		collection.Selector = collection.Selector.Add(requirements...)
	}
	if _, err := collection.Each(ctx, func(object client.Object) {
		// The API server has an APIService with no Service for each group that it serves itself.
		if t := f.reduce(kind, object); t != nil && (t.Annotations != nil || kind.Name() != KindAPIService || t.CallsServer()) {
			found = append(found, t)
		}
	}); err != nil || !kind.IsMetadataOnly() {
		return found, err
	}
	var complete []*target.Target
	for _, t := range found {
		if revision, err := objects.readRevision(ctx, t.Key); err == nil {
			complete = append(complete, t.WithContent(revision.content))
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return complete, nil
}

// get returns a target, or the reason why the reference names none.
func (f finder) get(ctx context.Context, ref TargetRef) (*target.Target, *sources.Refusal, error) {
	refuse := func(reason sources.Reason, cause, fix string) (*target.Target, *sources.Refusal, error) {
		return nil, &sources.Refusal{Reason: reason, Cause: cause, Fix: fix}, nil
	}

	kind := ref.Kind.internal()
	objects, err := f.clientFor(ctx, kind)
	switch {
	case err != nil:
		return nil, nil, err
	case objects == nil:
		return refuse(ReasonTargetNotFound, "The API server does not serve the kind", "Install its CRD")
	case objects.served.Namespaced && ref.Namespace == "":
		return nil, nil, errors.New("the kind is namespaced: write KIND/NAMESPACE/NAME")
	case !objects.served.Namespaced && ref.Namespace != "":
		return nil, nil, errors.New("the kind is not namespaced: write KIND/NAME")
	}

	object, err := objects.get(ctx, types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name})
	if apierrors.IsNotFound(err) {
		return refuse(ReasonTargetNotFound, "The target does not exist", "Create it, or correct the name")
	} else if err != nil {
		return nil, nil, err
	}
	if selector := kind.Selector(); selector != nil && !selector.Matches(labels.Set(object.GetLabels())) {
		return refuse(ReasonNotAnnotated, "The target does not match its kind's selector "+selector.String(), "Label it")
	}
	t := f.reduce(kind, object)
	if t == nil {
		return refuse(ReasonNotAnnotated, "The target names no source", "Annotate it, for example with "+sources.CertificateAnnotation)
	}
	return t.WithContent(target.ContentOf(kind, object.Object)), nil, nil
}
