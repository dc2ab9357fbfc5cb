package resolve

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
)

// ObjectID names an object, whether it is seen as a target or as a source.
type ObjectID struct {
	Resource schema.GroupResource
	Key      types.NamespacedName
}

// TargetID returns the ID of a target.
func TargetID(t *target.Target) ObjectID {
	return ObjectID{Resource: t.Kind.GroupResource(), Key: t.Key}
}

// SourceID returns the ID of an object that a source reads.
func SourceID(ref sources.Ref) ObjectID {
	return ObjectID{Resource: ref.Resource.GroupResource, Key: types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}}
}

// edge says that a target's fields are written from a field of another object.
type edge struct {
	writes []target.Field
	from   ObjectID
	reads  string // a JSON pointer
	// inCycle is true if the target was in a cycle when it was last resolved.
	inCycle bool
}

// cycleDetector finds targets that are their own source, directly or through other targets. With a short retention, such
// targets would pass certificates to each other for ever.
type cycleDetector struct {
	mu    sync.Mutex
	edges map[ObjectID]edge
	// requeue has a target resolved again. The edge that closes a cycle changes no object that the cycle's other members
	// watch, so they would not otherwise learn of the cycle.
	requeue func(ObjectID)
}

// add records where a target's CA comes from, and reports whether the target is in a cycle.
func (d *cycleDetector) add(t *target.Target, ca sources.CA) bool {
	if ca.Holder == nil || t.Kind.IsBuiltin() { // No built-in kind can be a source.
		return false
	}
	id, own := TargetID(t), edge{writes: t.Fields, from: SourceID(ca.Holder.Ref), reads: target.Pointer(ca.Field...)}

	d.mu.Lock()
	defer d.mu.Unlock()
	d.edges[id] = own
	members := d.cycleThrough(id)
	own.inCycle = len(members) > 0
	d.edges[id] = own
	for _, member := range members {
		if !d.edges[member].inCycle && d.requeue != nil {
			d.requeue(member)
		}
	}
	return own.inCycle
}

// cycleThrough returns the members of the cycle that start is part of, or nil.
func (d *cycleDetector) cycleThrough(start ObjectID) []ObjectID {
	var walked []ObjectID
	next := d.edges[start]
	// The walk is bounded, because start may read from a cycle that does not lead back to start.
	for range len(d.edges) {
		previous := d.edges[next.from]
		if !slices.ContainsFunc(previous.writes, func(f target.Field) bool { return f.Pointer == next.reads }) {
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

func (d *cycleDetector) remove(id ObjectID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.edges, id)
}
