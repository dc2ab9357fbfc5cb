package injector

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/reason"
	"github.com/cainjector/cainjector/internal/reconcile"
	"github.com/cainjector/cainjector/internal/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/targetclient"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/internal/verify"
)

// maxErrorLength bounds what is repeated of the API server's messages.
const maxErrorLength = 400

// inspection is the state of one run of a Query.
type inspection struct {
	query     Query
	finder    targetclient.Finder
	kinds     []*target.Kind
	sources   *onceGetter
	adopters  adoptionFinder
	revoked   revokedMatcher
	described descriptions
	now       time.Time
}

// find returns the targets that the query asks about, and a status for each name that is none.
func (i *inspection) find(ctx context.Context) (targets []*target.Target, missing []Status, _ error) {
	var listed []*target.Kind
	if len(i.query.Targets) == 0 {
		listed = i.kinds
	}
	for _, ref := range i.query.Targets {
		if ref.Name == "" {
			listed = append(listed, ref.Kind.internal())
		}
	}
	for _, ref := range i.query.Targets {
		if slices.Contains(listed, ref.Kind.internal()) {
			continue
		}
		switch t, problem, err := i.finder.Get(ctx, ref.Kind.internal(), types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}); {
		case err != nil:
			return nil, nil, errors.Wrapf(err, "reading %s %s", ref.Kind.Name(), ref.Name)
		case problem != nil:
			missing = append(missing, Status{Kind: ref.Kind.Name(), Namespace: ref.Namespace, Name: ref.Name, State: StateRefused, Problem: problem})
		default:
			targets = append(targets, t)
		}
	}
	var errs []error
	for _, kind := range listed {
		f := i.finder
		f.Unmanaged = f.Unmanaged && kind.IsBuiltin() || !i.query.Trusting.empty()
		found, err := f.List(ctx, kind)
		if err = errors.Wrapf(err, "listing %s", kind.GroupResource()); err != nil && i.query.Trusting.empty() {
			return nil, nil, err
		}
		targets, errs = append(targets, found...), append(errs, err)
	}
	return targets, missing, utilerrors.NewAggregate(errs)
}

// evaluate returns the status of each target, and its subject for verification.
func (i *inspection) evaluate(ctx context.Context, targets []*target.Target) (statuses []Status, subjects []verify.Subject, _ error) {
	// A cycle shows only once all its members have been resolved.
	visited := sets.New[resolve.ObjectID]()
	for _, t := range targets {
		if err := i.resolveUpstream(ctx, t, visited); err != nil {
			return nil, nil, err
		}
	}
	for _, t := range targets {
		status, subject, err := i.status(ctx, t)
		if err != nil {
			return nil, nil, err
		}
		if !i.query.keeps(t, status) {
			continue
		}
		if i.query.Unmanaged && t.Unavailable != "" {
			status.Notes = append(status.Notes,
				reason.Findingf(reason.APIServiceUnavailable, "The APIService is not Available: %s", text.Clip(t.Unavailable, maxErrorLength)).
					WithFix("Check its Service and Pods. Meanwhile discovery is incomplete, and namespaces cannot finish deleting"))
		}
		for _, c := range i.revoked.heldBy(t) {
			status.Trusting = append(status.Trusting, stillTrusted(status, c))
		}
		statuses, subjects = append(statuses, status), append(subjects, subject)
	}
	return statuses, subjects, nil
}

func (i *inspection) status(ctx context.Context, t *target.Target) (Status, verify.Subject, error) {
	if t.Annotations == nil {
		status := unmanagedStatus(t, i.described, i.now)
		status.Adopt = i.adopters.command(ctx, t)
		return status, verify.Subject{Kind: t.Kind, Fields: t.Fields}, nil
	}
	resolved, err := i.finder.Resolver.Resolve(ctx, i.sources, t, i.now)
	if err != nil {
		return Status{}, verify.Subject{}, err
	}
	d := reconcile.Decide(t, resolved, i.now)
	status := newStatus(d, i.described)
	if forbidden := i.sources.hidden(resolved); forbidden != nil && status.State == StateRefused {
		status.State, status.Problem = StateUnknown, forbidden
	}
	return status, d.Subject(), nil
}

// resolveUpstream resolves a target, and then the targets that its CA passes through, whether or not they were asked about.
func (i *inspection) resolveUpstream(ctx context.Context, t *target.Target, visited sets.Set[resolve.ObjectID]) error {
	for t != nil && t.Annotations != nil {
		visited.Insert(resolve.TargetID(t))
		resolved, err := i.finder.Resolver.Resolve(ctx, i.sources, t, i.now)
		if err != nil || resolved.CA.Holder == nil || len(i.query.Targets) == 0 && i.query.Selector == nil {
			return err
		}
		id := resolve.SourceID(resolved.CA.Holder.Ref)
		kind := slices.IndexFunc(i.kinds, func(k *target.Kind) bool { return k.GroupResource() == id.Resource })
		if kind < 0 || visited.Has(id) {
			return nil
		}
		visited.Insert(id)
		if t, _, err = i.finder.Get(ctx, i.kinds[kind], id.Key); err != nil {
			return err
		}
	}
	return nil
}
