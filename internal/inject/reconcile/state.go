package reconcile

import (
	"maps"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
)

// SourceReader is one target's view of the watched sources. watch.Reader describes its methods.
type SourceReader interface {
	sources.Getter
	Changed() time.Time
	Confirmed(ref sources.Ref, since time.Time) bool
	Live() sources.Getter
	Sweep()
	ReleaseAll()
	Close()
}

// targetState is what a controller keeps between the reconciles of a target. Losing the state, as on a restart, never
// removes a certificate. Only the worker that is reconciling the target uses it, except for the atomic fields.
type targetState struct {
	uid    types.UID
	reader SourceReader
	// revision is the content of a metadata-only target.
	revision *targetclient.Revision
	// patched is the cached version that the latest write replaced.
	patched cachedVersion
	// applied describes the inputs for which the target was last known to be up to date.
	applied inputHash
	// trust is what the target held when it was last known to be up to date.
	trust plan.Trust
	// predecessor is the deleted target that had the same name. It is kept until this target is first up to date.
	predecessor *deletedTarget
	// encoded keeps the encoded bundles of the latest write alive, so that other targets with the same bundle reuse them.
	encoded []*[]byte
	// failureState is nil between reconciles if it is empty, as it is for nearly every target.
	*failureState

	summary atomic.Pointer[Summary]
	// started is when the running reconcile began. It is nil between reconciles.
	started atomic.Pointer[time.Time]
}

// failureState is the part of a target's state that tracks failures and conflicts with other writers.
type failureState struct {
	// stale is a cached version that is known to be out of date, and staleSince is when that became known.
	stale      cachedVersion
	staleSince time.Time
	// rejected is the latest write, if the API server rejected it.
	rejected *rejectedWrite

	retry     retryState
	denial    kube.Denial
	repairs   repairLimiter
	ownership ownership
	announced warningLog
}

// begin marks the start of a reconcile of a cached target. The function that it returns marks the end.
func (s *targetState) begin(cached *target.Target, now time.Time) (end func()) {
	s.started.Store(&now)
	if s.failureState == nil {
		s.failureState = &failureState{}
	} else if s.stale != versionOf(cached) {
		s.stale, s.staleSince = cachedVersion{}, time.Time{}
	}
	return func() {
		if reflect.ValueOf(s.failureState).Elem().IsZero() {
			s.failureState = nil
		}
		s.started.Store(nil)
	}
}

// markUpToDate records that the target holds what a decision calls for.
func (s *targetState) markUpToDate(d Decision) {
	s.applied, s.predecessor = d.inputs(), nil
	if d.Plan.State == plan.StateRefused { // Only distrusted CAs were removed, and no repair may bring them back.
		s.trust.Current, s.trust.Retired = s.trust.Current.Without(d.Plan.Dropped), s.trust.Retired.Without(d.Plan.Dropped)
	} else {
		s.trust = d.Plan.Trust
	}
}

// recordPatch records the result of a decision's patch. After a failure, it returns what to report and when to retry.
func (s *targetState) recordPatch(d Decision, sent patchResult, now time.Time) attemptResult {
	s.denial = sent.denial
	switch sent.result {
	case resultConflict, resultError:
		failure := s.retry.failed(sent.problem, now)
		failure.conflict = sent.result == resultConflict
		if sent.inGracePeriod {
			failure.retry = now.Add(kube.ForbiddenGrace)
		}
		if failure.problem == nil && s.rejected != nil {
			failure.problem = s.rejected.problem // A transient failure does not show that the rejection is over.
		}
		return failure
	case resultRejected:
		s.rejected = newRejectedWrite(d, sent.problem, now)
		return s.rejected.attemptResult
	case resultSuccess:
		s.patched, s.rejected = versionOf(d.Target), nil
		s.ownership.cleared = s.ownership.cleared || len(d.Target.Managers.Applied) > 0
		if d.Target.Kind.IsMetadataOnly() {
			s.revision = &targetclient.Revision{Generation: sent.generation, Content: d.Plan.Result}
		}
	}
	return attemptResult{}
}

// previousTrust returns the certificates that the target last held. It uses the predecessor's certificates only if the
// source has not changed since the predecessor was up to date.
func (s *targetState) previousTrust(resolved resolve.Resolution) plan.Trust {
	if s.predecessor != nil && s.predecessor.applied.digest == digestOf(resolved) {
		return s.predecessor.trust
	}
	return s.trust
}

// cachedVersion identifies one version of a target in the cache. The resource version alone is not enough, because it can
// repeat after etcd is restored.
type cachedVersion struct {
	resourceVersion string
	seen            time.Time
}

func versionOf(t *target.Target) cachedVersion {
	return cachedVersion{resourceVersion: t.ResourceVersion, seen: t.Seen}
}

// recreationWindow is how long a deleted target's retired CAs are kept for a new object with the same name.
const recreationWindow = 5 * time.Minute

// deletedTarget is what is kept of a target that was deleted during a rotation. Some tools replace an object by deleting it
// and creating it again.
type deletedTarget struct {
	applied inputHash
	trust   plan.Trust
	deleted time.Time
}

// targetStates holds the state of each target of one kind.
type targetStates struct {
	clock     clock.PassiveClock
	newReader func(types.NamespacedName) SourceReader

	mu      sync.RWMutex
	states  map[types.NamespacedName]*targetState
	deleted map[types.NamespacedName]deletedTarget
}

// get returns the state of a target. An object that was created again under the same name gets a new state, which refers to
// its predecessor.
func (s *targetStates) get(t *target.Target) *targetState {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.states[t.Key]
	switch {
	case state == nil:
		state = &targetState{uid: t.UID, reader: s.newReader(t.Key)}
	case state.uid != t.UID:
		s.rememberDeleted(t.Key, state)
		state = &targetState{uid: t.UID, reader: state.reader}
	default:
		return state
	}
	if predecessor, ok := s.deleted[t.Key]; ok && s.clock.Since(predecessor.deleted) < recreationWindow {
		state.predecessor = &predecessor
	}
	delete(s.deleted, t.Key)
	s.states[t.Key] = state
	return state
}

// rememberDeleted keeps a deleted target's retired CAs, if it has any. The lock must be held.
func (s *targetStates) rememberDeleted(key types.NamespacedName, state *targetState) {
	maps.DeleteFunc(s.deleted, func(_ types.NamespacedName, d deletedTarget) bool {
		return s.clock.Since(d.deleted) >= recreationWindow
	})
	if len(state.trust.Retired) == 0 {
		return
	}
	if s.deleted == nil {
		s.deleted = map[types.NamespacedName]deletedTarget{}
	}
	s.deleted[key] = deletedTarget{applied: state.applied, trust: state.trust, deleted: s.clock.Now()}
}

func (s *targetStates) forget(key types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if state := s.states[key]; state != nil {
		state.reader.Close()
		s.rememberDeleted(key, state)
		delete(s.states, key)
	}
}

func (s *targetStates) snapshot() map[types.NamespacedName]*targetState {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return maps.Clone(s.states)
}
