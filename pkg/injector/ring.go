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
}

// rings finds targets that feed themselves, directly or through others. With a short
// retention, such a ring would pass its certificates round for ever.
type rings struct {
	mu    sync.Mutex
	links map[objectID]link
}

// join records where a target's CA comes from, and reports whether that closes a ring.
func (r *rings) join(t *target, ca sources.CA) bool {
	if ca.Holder == nil || t.binding.kind.served != nil { // No built-in kind can be a source.
		return false
	}
	holder := ca.Holder.Ref
	next := link{
		writes: t.fields,
		from:   objectID{resource: holder.Resource.GroupResource, key: types.NamespacedName{Namespace: holder.Namespace, Name: holder.Name}},
		reads:  jsonPointer(ca.Field...),
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.links[t.id()] = next
	// A walk longer than there are links has entered a ring that the target only hangs on.
	for range len(r.links) {
		previous := r.links[next.from]
		if !slices.ContainsFunc(previous.writes, func(f field) bool { return f.pointer == next.reads }) {
			return false
		}
		if next.from == t.id() {
			return true
		}
		next = previous
	}
	return false
}

func (r *rings) leave(id objectID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.links, id)
}
