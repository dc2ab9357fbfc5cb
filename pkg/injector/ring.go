package injector

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/pkg/sources"
)

// objectID names an object whether it is seen as a target or as a source.
type objectID struct {
	resource schema.GroupResource
	key      types.NamespacedName
}

func (t *target) id() objectID {
	return objectID{resource: t.binding.kind.resource, key: t.key}
}

// link says that a target's fields are written from a field of another object.
type link struct {
	writes []field
	from   objectID
	reads  string // a JSON pointer
	// closed is true if the target was in a ring when it was last planned.
	closed bool
}

// rings finds targets that feed themselves, directly or through others. With a short
// retention, such a ring would pass its certificates round for ever.
type rings struct {
	mu    sync.Mutex
	links map[objectID]link
	// wake has a target planned again. When a ring closes, nothing changes that its other members watch.
	wake func(objectID)
}

// join records where a target's CA comes from, and reports whether that closes a ring.
func (r *rings) join(t *target, ca sources.CA) bool {
	if ca.Holder == nil || t.binding.kind.served != nil { // No built-in kind can be a source.
		return false
	}
	holder := ca.Holder.Ref
	own := link{
		writes: t.fields,
		from:   objectID{resource: holder.Resource.GroupResource, key: types.NamespacedName{Namespace: holder.Namespace, Name: holder.Name}},
		reads:  jsonPointer(ca.Field...),
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.links[t.id()] = own
	members := r.members(t.id())
	own.closed = len(members) > 0
	r.links[t.id()] = own
	for _, id := range members {
		if !r.links[id].closed {
			r.wake(id)
		}
	}
	return own.closed
}

// members returns the ring that start is part of, or nil.
func (r *rings) members(start objectID) []objectID {
	var walked []objectID
	next := r.links[start]
	// A walk longer than there are links has entered a ring that start only hangs on.
	for range len(r.links) {
		previous := r.links[next.from]
		if !slices.ContainsFunc(previous.writes, func(f field) bool { return f.pointer == next.reads }) {
			return nil
		}
		walked = append(walked, next.from)
		if next.from == start {
			return walked
		}
		next = previous
	}
	return nil
}

func (r *rings) leave(id objectID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.links, id)
}
