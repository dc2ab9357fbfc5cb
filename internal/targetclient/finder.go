package targetclient

import (
	"context"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/reason"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Finder reads targets from the API server.
type Finder struct {
	Client   *kube.Client
	Resolver *resolve.Resolver
	// Selector, if set, limits what is listed.
	Selector labels.Selector
	// Unmanaged also finds the objects that have no annotation. Their Annotations are nil.
	Unmanaged bool
}

// clientFor returns nil for a kind that is not served, and so has no targets.
func (f Finder) clientFor(ctx context.Context, kind *target.Kind) (*Client, error) {
	served, err := Discover(ctx, f.Client, kind)
	if errors.Is(err, kube.ErrNotServed) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return New(f.Client, kind, served)
}

// reduce returns nil for an object that is of no interest.
func (f Finder) reduce(kind *target.Kind, object client.Object) *target.Target {
	if t := f.Resolver.Target(kind, object); t != nil || !f.Unmanaged {
		return t
	}
	return target.New(kind, object, nil)
}

// List returns the targets of a kind, with their content. It holds one page of objects at a time.
func (f Finder) List(ctx context.Context, kind *target.Kind) (found []*target.Target, _ error) {
	objects, err := f.clientFor(ctx, kind)
	if objects == nil {
		return nil, err
	}
	if kind.IsMetadataOnly() && f.Unmanaged { // Nothing in a CRD's metadata shows whether it has a conversion webhook.
		err := objects.eachCRD(ctx, f.Selector, func(object client.Object, content target.Content) {
			if t := f.reduce(kind, object).WithContent(content); t.Annotations != nil || t.CallsServer() {
				found = append(found, t)
			}
		})
		return found, err
	}

	collection := objects.Collection()
	if f.Selector != nil {
		requirements, _ := f.Selector.Requirements()
		if collection.Selector == nil {
			collection.Selector = labels.NewSelector()
		}
		collection.Selector = collection.Selector.Add(requirements...)
	}
	if _, err := collection.Each(ctx, func(object client.Object) {
		// The API server has an APIService with no Service for each group that it serves itself.
		if t := f.reduce(kind, object); t != nil && (t.Annotations != nil || kind.Name() != target.KindAPIService || t.CallsServer()) {
			found = append(found, t)
		}
	}); err != nil || !kind.IsMetadataOnly() {
		return found, err
	}
	var complete []*target.Target
	for _, t := range found {
		if revision, err := objects.ReadRevision(ctx, t.Key); err == nil {
			complete = append(complete, t.WithContent(revision.Content))
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return complete, nil
}

// Get returns a target, or the finding that says why the name is none.
func (f Finder) Get(ctx context.Context, kind *target.Kind, key types.NamespacedName) (*target.Target, *reason.Finding, error) {
	refuse := func(why reason.Reason, cause, fix string) (*target.Target, *reason.Finding, error) {
		return nil, &reason.Finding{Reason: why, Cause: cause, Fix: fix}, nil
	}

	objects, err := f.clientFor(ctx, kind)
	switch {
	case err != nil:
		return nil, nil, err
	case objects == nil:
		return refuse(reason.TargetNotFound, "The API server does not serve the kind", "Install its CRD")
	case objects.served.Namespaced && key.Namespace == "":
		return nil, nil, errors.New("the kind is namespaced: write KIND/NAMESPACE/NAME")
	case !objects.served.Namespaced && key.Namespace != "":
		return nil, nil, errors.New("the kind is not namespaced: write KIND/NAME")
	}

	object, err := objects.get(ctx, key)
	if apierrors.IsNotFound(err) {
		return refuse(reason.TargetNotFound, "The target does not exist", "Create it, or correct the name")
	} else if err != nil {
		return nil, nil, err
	}
	if selector := kind.Selector(); selector != nil && !selector.Matches(labels.Set(object.GetLabels())) {
		return refuse(reason.NotAnnotated, "The target does not match its kind's selector "+selector.String(), "Label it")
	}
	t := f.reduce(kind, object)
	if t == nil {
		return refuse(reason.NotAnnotated, "The target names no source", "Annotate it, for example with "+sources.CertificateAnnotation)
	}
	return t.WithContent(target.ContentOf(kind, object.Object)), nil, nil
}
