package injector

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/kube"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/verify"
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
	return Query{Targets: named}.Run(ctx, config, options)
}

// Query is Inspect with more choices.
type Query struct {
	// Targets, unless empty, are the only ones to report on.
	Targets []TargetRef
	// Verify makes a TLS handshake with every ready endpoint of each target's servers.
	Verify bool
	// PortForward reaches the endpoints that are Pods through the API server, and not directly.
	PortForward bool
}

// Run writes nothing. Problems come first in the result.
func (q Query) Run(ctx context.Context, config *rest.Config, options Options) ([]Status, error) {
	options, err := options.complete(config)
	if err != nil {
		return nil, err
	}
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}
	i := inspection{client: client, resolver: options.resolver(nil), kinds: options.Kinds, partial: len(q.Targets) > 0, sources: newOnceGetter(client), now: time.Now()}

	if len(q.Targets) == 0 {
		for _, kind := range options.Kinds {
			if err := i.list(ctx, kind); err != nil {
				return nil, errors.Wrapf(err, "listing %s", kind.GroupResource())
			}
		}
	}
	for _, ref := range q.Targets {
		switch t, problem, err := i.get(ctx, ref); {
		case err != nil:
			return nil, errors.Wrapf(err, "reading %s %s", ref.Kind.Name(), ref.Name)
		case problem != nil:
			i.statuses = append(i.statuses, Status{Kind: ref.Kind.Name(), Namespace: ref.Namespace, Name: ref.Name, State: StateRefused, Problem: problem})
		default:
			i.targets = append(i.targets, t)
		}
	}
	statuses, subjects, err := i.evaluate(ctx)
	if err != nil {
		return nil, err
	}
	if q.Verify {
		prober := verify.Prober{Client: client, Dial: options.Dial, PortForward: q.PortForward}
		if err := verifyAll(ctx, prober, statuses, subjects, clock.RealClock{}); err != nil {
			return nil, err
		}
	}
	i.statuses = append(i.statuses, statuses...)

	slices.SortFunc(i.statuses, func(a, b Status) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return i.statuses, nil
}

func (s Status) rank() int {
	return slices.Index([]bool{s.State == StateRefused, !s.OK(), len(s.Warnings)+len(s.Notes) > 0, true}, true)
}

// inspection is the state of one call of Inspect.
type inspection struct {
	client   *kube.Client
	resolver *resolve.Resolver
	kinds    []*Kind
	// partial is true if only some of the targets are looked at.
	partial bool
	sources *onceGetter
	now     time.Time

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

// get returns a target, or the reason why the reference names none.
func (i *inspection) get(ctx context.Context, ref TargetRef) (*target.Target, *sources.Refusal, error) {
	refuse := func(reason sources.Reason, cause, fix string) (*target.Target, *sources.Refusal, error) {
		return nil, &sources.Refusal{Reason: reason, Cause: cause, Fix: fix}, nil
	}

	objects, err := i.clientFor(ctx, ref.Kind)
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
	if selector := ref.Kind.Selector(); selector != nil && !selector.Matches(labels.Set(object.GetLabels())) {
		return refuse(ReasonNotAnnotated, "The target does not match its kind's selector "+selector.String(), "Label it")
	}
	t := i.resolver.Target(ref.Kind, object)
	if t == nil {
		return refuse(ReasonNotAnnotated, "The target names no source", "Annotate it, for example with "+sources.CertificateAnnotation)
	}
	return t.WithContent(target.ContentOf(ref.Kind, object.Object)), nil, nil
}

// evaluate plans for each target, and returns its status and its subject for verification.
func (i *inspection) evaluate(ctx context.Context) (statuses []Status, subjects []verify.Subject, _ error) {
	// A cycle shows only once all its members have been resolved.
	visited := sets.New[resolve.ObjectID]()
	for _, t := range i.targets {
		if err := i.resolveUpstream(ctx, t, visited); err != nil {
			return nil, nil, err
		}
	}
	for _, t := range i.targets {
		resolved, err := i.resolver.Resolve(ctx, i.sources, t, i.now)
		if err != nil {
			return nil, nil, err
		}
		d := decide(t, resolved, i.now)
		status := newStatus(d)
		if forbidden := i.sources.hidden(resolved); forbidden != nil && status.State == StateRefused {
			status.State, status.Problem = StateUnknown, forbidden
		}
		statuses, subjects = append(statuses, status), append(subjects, d.subject())
	}
	return statuses, subjects, nil
}

// resolveUpstream resolves a target, and then the targets that its CA passes through, whether or not they were asked about.
func (i *inspection) resolveUpstream(ctx context.Context, t *target.Target, visited sets.Set[resolve.ObjectID]) error {
	for t != nil {
		visited.Insert(resolve.TargetID(t))
		resolved, err := i.resolver.Resolve(ctx, i.sources, t, i.now)
		if err != nil || resolved.CA.Holder == nil || !i.partial {
			return err
		}
		id := resolve.SourceID(resolved.CA.Holder.Ref)
		kind := slices.IndexFunc(i.kinds, func(k *Kind) bool { return k.GroupResource() == id.Resource })
		if kind < 0 || visited.Has(id) {
			return nil
		}
		visited.Insert(id)
		if t, _, err = i.get(ctx, TargetRef{Kind: i.kinds[kind], Namespace: id.Key.Namespace, Name: id.Key.Name}); err != nil {
			return err
		}
	}
	return nil
}
