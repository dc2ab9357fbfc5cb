package targetclient

import (
	"context"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/cluster/watch"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// Finder reads targets from the API server.
type Finder struct {
	Client *kube.Client
	// Managed reduces an object to a target if its annotations ask for injection, and otherwise returns nil.
	Managed func(*target.Kind, client.Object) *target.Target
	// Selector, if set, is a label selector for List.
	Selector labels.Selector
	// Unmanaged also finds the objects that have no annotation.
	Unmanaged bool
	// Revisions, if set, lets List skip reading a CRD whose generation it has already seen. It needs Unmanaged.
	Revisions *Revisions
}

// clientFor returns a client for a kind. It returns nil for a kind that is not served, and so has no targets.
func (f Finder) clientFor(ctx context.Context, kind *target.Kind) (*Client, error) {
	served, err := Discover(ctx, f.Client, kind)
	if errors.Is(err, kube.ErrNotServed) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return New(f.Client, kind, served)
}

// reduce reduces an object to a target. It returns nil for an object without annotations, unless f.Unmanaged is set.
func (f Finder) reduce(kind *target.Kind, object client.Object) *target.Target {
	if t := f.Managed(kind, object); t != nil || !f.Unmanaged {
		return t
	}
	return target.NewUnmanaged(kind, object)
}

// List returns the targets of a kind, with their content. It holds one page of objects at a time.
func (f Finder) List(ctx context.Context, kind *target.Kind) ([]*target.Target, error) {
	if kind.IsMetadataOnly() && f.Revisions != nil {
		return f.Revisions.list(ctx, f, kind)
	}
	found, _, err := f.list(ctx, kind)
	return found, err
}

// list returns the targets of a kind, and the resource version of the list.
func (f Finder) list(ctx context.Context, kind *target.Kind) (found []*target.Target, version string, _ error) {
	objects, err := f.clientFor(ctx, kind)
	if objects == nil {
		return nil, "", err
	}
	if kind.IsMetadataOnly() && f.Unmanaged { // Nothing in a CRD's metadata shows whether it has a conversion webhook.
		version, err := objects.eachCRD(ctx, f.selector(kind), func(object client.Object, content target.Content) {
			if t := f.reduce(kind, object).WithContent(content); isListed(t) {
				found = append(found, t)
			}
		})
		return found, version, err
	}

	collection := objects.Collection()
	collection.Selector = f.selector(kind)
	version, err = collection.Each(ctx, func(object client.Object) {
		if t := f.reduce(kind, object); isListed(t) {
			found = append(found, t)
		}
	})
	if err != nil || !kind.IsMetadataOnly() {
		return found, version, err
	}
	var complete []*target.Target
	for _, t := range found {
		if revision, err := objects.ReadRevision(ctx, t.Key); err == nil {
			complete = append(complete, t.WithContent(revision.Content))
		} else if !apierrors.IsNotFound(err) {
			return nil, "", err
		}
	}
	return complete, version, nil
}

// isListed reports whether List returns a target. It leaves out the unannotated CRDs that have no conversion webhook, and
// the unannotated APIServices that the API server serves itself.
func isListed(t *target.Target) bool {
	return t != nil && (t.Managed || t.CallsServer() || t.Kind.Name() != target.KindAPIService && !t.Kind.IsMetadataOnly())
}

// selector combines the finder's label selector with the kind's.
func (f Finder) selector(kind *target.Kind) labels.Selector {
	combined := labels.NewSelector()
	for _, selector := range []labels.Selector{kind.Selector(), f.Selector} {
		if selector != nil {
			requirements, _ := selector.Requirements()
			combined = combined.Add(requirements...)
		}
	}
	return combined
}

// Get reads one target. If the object is missing or is not a target, the result has a finding that says so.
func (f Finder) Get(ctx context.Context, kind *target.Kind, key types.NamespacedName) (Found, error) {
	objects, err := f.clientFor(ctx, kind)
	switch {
	case err != nil:
		return Found{}, err
	case objects == nil:
		return Found{Finding: finding.New(finding.KindNotServed)}, nil
	case objects.served.Namespaced && key.Namespace == "":
		return Found{}, errors.New("the kind is namespaced: write KIND/NAMESPACE/NAME")
	case !objects.served.Namespaced && key.Namespace != "":
		return Found{}, errors.New("the kind is not namespaced: write KIND/NAME")
	}
	object := &unstructured.Unstructured{}
	err = kube.Read(ctx, f.Client.Get(objects.served.GroupVersionResource, key.Namespace).Name(key.Name), &object.Object)
	if apierrors.IsNotFound(err) {
		return Found{Finding: finding.New(finding.TargetNotFound)}, nil
	} else if err != nil {
		return Found{}, err
	}
	return f.fromWhole(kind, object), nil
}

// Found is a target, or else the finding that says why an object is not a target.
type Found struct {
	Target  *target.Target
	Finding *finding.Finding
}

func (f Finder) fromWhole(kind *target.Kind, object *unstructured.Unstructured) Found {
	if selector := kind.Selector(); selector != nil && !selector.Matches(labels.Set(object.GetLabels())) {
		return Found{Finding: finding.New(finding.NotSelected, selector)}
	}
	t := f.reduce(kind, object)
	if t == nil {
		return Found{Finding: finding.New(finding.NotAnnotated)}
	}
	return Found{Target: t.WithContent(target.ContentOf(kind, object.Object))}
}

// Mirror returns a mirror of what Get finds under a key, or of what List finds if the key has no name.
func (f Finder) Mirror(kind *target.Kind, key types.NamespacedName) *watch.Mirror[Found] {
	single := key.Name != ""
	return &watch.Mirror[Found]{
		Client: f.Client,
		Single: single,
		Read: func(ctx context.Context) (read watch.Listing[Found], err error) {
			read.Items = map[types.NamespacedName]Found{}
			if single {
				read.Items[key], err = f.Get(ctx, kind, key)
				return read, errors.Wrapf(err, "reading %s %s", kind.Name(), key.Name)
			}
			var targets []*target.Target
			targets, read.Version, err = f.list(ctx, kind)
			for _, t := range targets {
				read.Items[t.Key] = Found{Target: t}
			}
			return read, errors.Wrapf(err, "listing %s", kind.GroupResource())
		},
		Request: func(ctx context.Context) *rest.Request {
			served, err := Discover(ctx, f.Client, kind)
			if err != nil {
				return nil
			}
			request := f.Client.Get(served.GroupVersionResource, key.Namespace)
			if single {
				return watch.ByName(request, key.Name)
			}
			return request.Param("labelSelector", f.selector(kind).String())
		},
		Reduce: func(object *unstructured.Unstructured) (Found, bool) {
			found := f.fromWhole(kind, object)
			return found, single || isListed(found.Target)
		},
	}
}
