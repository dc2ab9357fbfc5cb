package injector

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
)

// sourceReader is one target's view of the watched sources. watch.Reader describes its methods.
type sourceReader interface {
	sources.Getter
	Changed() time.Time
	Sweep()
	ReleaseAll()
	Close()
}

// targetState is what a controller keeps between the reconciles of a target. Losing it, as on a restart,
// never changes a bundle. Only the worker that has the target uses it, except for the atomic fields.
type targetState struct {
	uid    types.UID
	reader sourceReader
	// revision is the content of a metadata-only target.
	revision *revision
	// patched is the resource version that the latest write replaced.
	patched string
	// applied describes the inputs for which the target was last known to be up to date.
	applied inputHash
	// rejected is the latest write, if the API server rejected it.
	rejected *rejectedWrite

	retry     retryState
	repairs   repairLimiter
	ownership ownership
	announced warningLog

	summary atomic.Pointer[summary]
	// started is when the reconcile under way began, or nil.
	started atomic.Pointer[time.Time]
}

// targetStates holds the state of each target of one kind.
type targetStates struct {
	newReader func(types.NamespacedName) sourceReader

	mu     sync.RWMutex
	states map[types.NamespacedName]*targetState
}

// get returns the state of a target. An object made again under the same name starts afresh.
func (s *targetStates) get(t *target.Target) *targetState {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.states[t.Key]
	if state == nil {
		state = &targetState{uid: t.UID, reader: s.newReader(t.Key)}
	} else if state.uid != t.UID {
		state = &targetState{uid: t.UID, reader: state.reader}
	}
	if s.states == nil {
		s.states = map[types.NamespacedName]*targetState{}
	}
	s.states[t.Key] = state
	return state
}

func (s *targetStates) forget(key types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if state := s.states[key]; state != nil {
		state.reader.Close()
		delete(s.states, key)
	}
}

func (s *targetStates) snapshot() map[types.NamespacedName]*targetState {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return maps.Clone(s.states)
}

// unsettled returns one of the keys whose target has been neither injected nor refused, if there is one.
func (s *targetStates) unsettled(keys []types.NamespacedName) (types.NamespacedName, bool) {
	states := s.snapshot()
	for _, key := range keys {
		if state := states[key]; state == nil || !state.summary.Load().settled() {
			return key, true
		}
	}
	return types.NamespacedName{}, false
}

// startedBefore returns a target whose reconcile began before a time and has not ended, if there is one.
func (s *targetStates) startedBefore(limit time.Time) (types.NamespacedName, bool) {
	for key, state := range s.snapshot() {
		if started := state.started.Load(); started != nil && started.Before(limit) {
			return key, true
		}
	}
	return types.NamespacedName{}, false
}
