package injector

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/watch"
	"github.com/cainjector/cainjector/pkg/sources"
)

// TargetRef names a target. Namespace is empty for a cluster-scoped one.
type TargetRef struct {
	Kind      *Kind
	Namespace string
	Name      string
}

// Inspect runs the daemon's plan once, from live reads, and writes nothing. It reports on the named
// targets, or on all annotated ones if none is named. Problems come first in the result.
func Inspect(ctx context.Context, config *rest.Config, options Options, named ...TargetRef) ([]Status, error) {
	options, err := options.complete(config)
	if err != nil {
		return nil, err
	}
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}
	i := inspection{client: client, resolver: options.resolver(nil), clock: clock.RealClock{}}

	if len(named) == 0 {
		for _, kind := range options.Kinds {
			if err := i.list(ctx, kind); err != nil {
				return nil, errors.Wrapf(err, "listing %s", kind.GroupResource())
			}
		}
	}
	for _, ref := range named {
		if err := i.get(ctx, ref); err != nil {
			return nil, errors.Wrapf(err, "reading %s %s", ref.Kind.Name(), ref.Name)
		}
	}
	if err := i.evaluate(ctx); err != nil {
		return nil, err
	}

	slices.SortFunc(i.statuses, func(a, b Status) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return i.statuses, nil
}

func (s Status) rank() int {
	return slices.Index([]bool{s.State == StateRefused, s.State == StateOutOfDate, len(s.Warnings)+len(s.Notes) > 0, true}, true)
}

// inspection is the state of one call of Inspect.
type inspection struct {
	client   *kube.Client
	resolver *resolve.Resolver
	clock    clock.Clock
	targets  []*target.Target
	statuses []Status
}

// clientFor returns nil for a kind that is not served, and so has no targets.
func (i *inspection) clientFor(ctx context.Context, kind *Kind) (*kindClient, error) {
	served, err := discover(ctx, i.client, kind)
	if errors.Is(err, kube.ErrNotServed) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return newKindClient(i.client, kind, served)
}

func (i *inspection) list(ctx context.Context, kind *Kind) error {
	objects, err := i.clientFor(ctx, kind)
	if objects == nil {
		return err
	}
	var found []*target.Target
	if _, err := objects.collection().Each(ctx, func(object client.Object) {
		if t := i.resolver.Target(kind, object); t != nil {
			found = append(found, t)
		}
	}); err != nil {
		return err
	}

	for _, t := range found {
		if target.IsMetadataOnly(kind) {
			revision, err := objects.readRevision(ctx, t.Key)
			if apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return err
			}
			t = t.WithContent(revision.content)
		}
		i.targets = append(i.targets, t)
	}
	return nil
}

func (i *inspection) get(ctx context.Context, ref TargetRef) error {
	refuse := func(reason sources.Reason, cause, fix string) error {
		problem := &sources.Refusal{Reason: reason, Cause: cause, Fix: fix}
		i.statuses = append(i.statuses, Status{Kind: ref.Kind.Name(), Namespace: ref.Namespace, Name: ref.Name, State: StateRefused, Problem: problem})
		return nil
	}

	objects, err := i.clientFor(ctx, ref.Kind)
	switch {
	case err != nil:
		return err
	case objects == nil:
		return refuse(ReasonTargetNotFound, "The API server does not serve the kind", "Install its CRD")
	case objects.served.Namespaced && ref.Namespace == "":
		return errors.New("the kind is namespaced: write KIND/NAMESPACE/NAME")
	case !objects.served.Namespaced && ref.Namespace != "":
		return errors.New("the kind is not namespaced: write KIND/NAME")
	}

	object, err := objects.get(ctx, types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name})
	if apierrors.IsNotFound(err) {
		return refuse(ReasonTargetNotFound, "The target does not exist", "Create it, or correct the name")
	} else if err != nil {
		return err
	}
	if selector := ref.Kind.Selector(); selector != nil && !selector.Matches(labels.Set(object.GetLabels())) {
		return refuse(ReasonNotAnnotated, "The target does not match its kind's selector "+selector.String(), "Label it")
	}
	t := i.resolver.Target(ref.Kind, object)
	if t == nil {
		return refuse(ReasonNotAnnotated, "The target names no source", "Annotate it, for example with "+sources.CertificateAnnotation)
	}
	i.targets = append(i.targets, t.WithContent(target.ContentOf(ref.Kind, object.Object)))
	return nil
}

// evaluate plans for each target. It resolves them twice, because a cycle shows only once all its members have been resolved.
func (i *inspection) evaluate(ctx context.Context) error {
	objects := onceGetter{live: watch.NewLive(i.client, i.clock), answers: map[sources.Ref]answer{}}
	now := i.clock.Now()
	for round := range 2 {
		for _, t := range i.targets {
			resolved, err := i.resolver.Resolve(ctx, objects, t, now)
			if err != nil {
				return err
			}
			if round == 1 {
				i.statuses = append(i.statuses, newStatus(decide(t, resolved, now)))
			}
		}
	}
	return nil
}

// onceGetter reads each object once.
type onceGetter struct {
	live    sources.Getter
	answers map[sources.Ref]answer
}

type answer struct {
	object *sources.Object
	err    error
}

func (g onceGetter) Get(ctx context.Context, ref sources.Ref) (*sources.Object, error) {
	a, ok := g.answers[ref]
	if !ok {
		a.object, a.err = g.live.Get(ctx, ref)
		g.answers[ref] = a
	}
	return a.object, a.err
}
