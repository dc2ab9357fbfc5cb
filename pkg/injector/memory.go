package injector

import (
	"maps"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/watch"
	"github.com/cainjector/cainjector/pkg/sources"
)

// memory is what a controller knows of a target beyond the target itself. Losing it, as on a restart,
// never changes a bundle. Only the worker that has the target uses it, except for the atomic fields.
type memory struct {
	uid    types.UID
	reader *watch.Reader
	// revision is the content of a bulky target.
	revision *revision
	// patched is the resource version that the latest write replaced.
	patched string
	// delivered is what the target was last known to be in step with.
	delivered delivery
	// rejected is the latest write, if the API server rejected it.
	rejected *rejectedWrite

	streak    streak
	fight     fight
	ownership ownership
	// warned says when each standing warning was last announced.
	warned map[sources.Refusal]time.Time

	summary atomic.Pointer[summary]
	// busy is when the pass under way began, or nil.
	busy atomic.Pointer[time.Time]
}

// summary is how a target stood after its latest pass.
type summary struct {
	state    State
	reason   sources.Reason
	warnings []sources.Reason
	caExpiry time.Time
}

// settled reports whether the target has been injected, or has a reported reason not to be.
func (s *summary) settled() bool {
	return s != nil && (s.state == StateInjected || s.state == StateNothingToInject || s.reason != "")
}

// remember returns the memory of a target. An object made again under the same name starts afresh.
func (c *controller) remember(t *target) *memory {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.memories[t.key]
	if m == nil {
		key := t.key // The reader must not keep the target alive.
		m = &memory{uid: t.uid, reader: c.injector.pool.NewReader(key.Namespace, func() { c.enqueue(key) })}
	} else if m.uid != t.uid {
		m = &memory{uid: t.uid, reader: m.reader}
	}
	c.memories[t.key] = m
	return m
}

func (c *controller) forget(key types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := c.memories[key]; m != nil {
		m.reader.Close()
		delete(c.memories, key)
	}
	c.injector.planner.rings.leave(objectID{resource: c.kind.resource, key: key})
}

func (c *controller) snapshot() map[types.NamespacedName]*memory {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return maps.Clone(c.memories)
}

// unsettled returns a target that has been neither injected nor refused, if there is one.
func (c *controller) unsettled() (types.NamespacedName, bool) {
	memories := c.snapshot()
	for _, key := range c.cache.Keys() {
		if m := memories[key]; m == nil || !m.summary.Load().settled() {
			return key, true
		}
	}
	return types.NamespacedName{}, false
}

// stuck returns a target whose pass should have ended long ago, if there is one.
func (c *controller) stuck() (types.NamespacedName, bool) {
	for key, m := range c.snapshot() {
		if since := m.busy.Load(); since != nil && time.Since(*since) > stuckAfter {
			return key, true
		}
	}
	return types.NamespacedName{}, false
}
