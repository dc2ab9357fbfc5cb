// Package reconcile brings one target up to date. It has resolve find the CA and plan decide the change. It then sends the
// patch, and reports the outcome in logs, Events and metrics.
//
// Package injector runs a Reconciler for each kind of target. The inject command uses WriteOnce.
package reconcile

import (
	"context"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	runtimereconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/cainjector/cainjector/internal/cluster/watch"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
)

// cacheTimeout is how long the cache may keep a version that is known to be out of date.
const cacheTimeout = 10 * time.Second

// errCacheBehind ends a reconcile early. The watch event that is on its way will queue the target again.
var errCacheBehind = errors.New("the cache has not seen the latest version yet")

// Reconciler brings the targets of one kind up to date.
type Reconciler struct {
	*Config
	states   *targetStates
	writer   *writer
	reporter *reporter
}

// outcome describes a target at the end of a reconcile.
type outcome struct {
	state plan.State
	// problem is why the target is not injected, once that is worth reporting.
	problem  *finding.Finding
	warnings []*finding.Finding
	ca       sources.CA
	// decision is the decision that led to the outcome. It is nil if the source could not be read.
	decision *Decision
	// servers is what the latest check of the target's servers found.
	servers ServerFindings
	// written is the change that was written, or nil.
	written *plan.Change
	// retrying is true after a failure that should pass by itself.
	retrying bool
	// conflict is true if a write showed that the cached target is out of date.
	conflict bool
	// next is when to reconcile again if nothing happens before, or zero.
	next time.Time
}

// Reconcile brings a target up to date. It never returns an error, because it reports each failure itself and chooses when
// to retry.
func (r *Reconciler) Reconcile(ctx context.Context, request runtimereconcile.Request) (runtimereconcile.Result, error) {
	cached := r.Cache.Get(request.NamespacedName)
	if cached == nil {
		r.forget(request.NamespacedName)
		return runtimereconcile.Result{}, nil
	}
	state, now := r.states.get(cached), r.Clock.Now()
	defer state.begin(cached, now)()

	var result outcome
	t, resolved, err := r.resolve(ctx, state, cached, now)
	switch {
	case errors.Is(err, errCacheBehind):
		state.retry = retryState{}
		r.awaitCache(ctx, state, cached)
		return runtimereconcile.Result{RequeueAfter: cacheTimeout}, nil
	case errors.Is(err, watch.ErrPending):
		result = outcome{state: plan.StatePending}
	case err != nil:
		klog.FromContext(ctx).V(2).Info("Retrying", "err", err)
		result = outcome{state: plan.StatePending}.with(state.retry.failed(readFailure(err), r.Clock.Now()))
		result.written = r.writer.removeDistrusted(ctx, state, t, resolved, now)
	default:
		result = r.writer.write(ctx, state, r.writer.decide(state, t, resolved, now))
	}
	if result.conflict {
		r.awaitCache(ctx, state, cached)
	}
	if !result.retrying {
		state.retry = retryState{}
	}

	result.servers = r.verify(t, result)
	reminder := r.reporter.report(ctx, state, r.Client().Reference(cached), result)
	next := plan.Earliest(result.next, reminder, now.Add(r.ResyncPeriod))
	return runtimereconcile.Result{RequeueAfter: max(next.Sub(r.Clock.Now()), time.Millisecond)}, nil
}

func (r *Reconciler) forget(key types.NamespacedName) {
	id := resolve.ObjectID{Resource: r.Kind.GroupResource(), Key: key}
	r.states.forget(key)
	r.Resolver.Forget(id)
	r.Verifier.Forget(id)
}

// verify hands a target's decision to the verifier, and returns the verifier's latest findings for the target. t is nil if
// the target could not be read.
func (r *Reconciler) verify(t *target.Target, o outcome) ServerFindings {
	if t == nil {
		return ServerFindings{}
	}
	switch id := resolve.TargetID(t); {
	case o.written != nil:
		// The decision describes the target before the write. The write's watch event causes another reconcile, which hands
		// the new target to the verifier.
	case o.decision != nil:
		r.Verifier.Track(id, *o.decision)
	case o.retrying:
		r.Verifier.Track(id, Decision{Target: t})
	}
	return r.Verifier.Findings(resolve.TargetID(t))
}

// awaitCache notes that a cached target is out of date. It lists the kind again if the watch has not delivered the new
// version within cacheTimeout.
func (r *Reconciler) awaitCache(ctx context.Context, state *targetState, cached *target.Target) {
	if state.stale != versionOf(cached) {
		state.stale, state.staleSince = versionOf(cached), r.Clock.Now()
	} else if r.Clock.Since(state.staleSince) >= cacheTimeout && r.Cache.Relist() {
		klog.FromContext(ctx).Info("The watch of targets has missed a change; listing them again")
	}
}

// resolve returns the target with its content, and its CA from the watched sources.
func (r *Reconciler) resolve(
	ctx context.Context, state *targetState, cached *target.Target, now time.Time,
) (*target.Target, resolve.Resolution, error) {
	t, err := r.withContent(ctx, state, cached)
	if err != nil {
		return nil, resolve.Resolution{}, err
	}
	resolved, err := r.Resolver.Resolve(ctx, state.reader, t, now)
	if resolved.Finding.Is(finding.WatchLimitReached) {
		state.reader.ReleaseAll()
	} else {
		state.reader.Sweep()
	}
	return t, resolved, err
}

// withContent adds the CA fields to a target that is watched as metadata. It reads the target only if the generation is new.
func (r *Reconciler) withContent(ctx context.Context, state *targetState, t *target.Target) (*target.Target, error) {
	if versionOf(t) == state.patched {
		return nil, errCacheBehind
	}
	if !t.Kind.IsMetadataOnly() {
		return t, nil
	}
	if state.revision == nil || state.revision.Generation != t.Generation {
		revision, err := r.Client().ReadRevision(ctx, t.Key)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		state.revision = revision
		if revision == nil || revision.Generation != t.Generation {
			return nil, errCacheBehind
		}
	}
	return t.WithContent(state.revision.Content), nil
}
