package watch

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// entry wraps a reduced object in the metadata that a reflector needs.
type entry[T any] struct {
	metav1.PartialObjectMetadata
	item *T
}

// entryOf reduces an object, unless the value is an entry already. A reflector passes only objects, so the type assertion
// holds.
func (c *Cache[T]) entryOf(value any) *entry[T] {
	if reduced, ok := value.(*entry[T]); ok {
		return reduced
	}
	object := value.(client.Object)
	reduced := &entry[T]{item: c.reduce(object)}
	reduced.Namespace, reduced.Name = object.GetNamespace(), object.GetName()
	return reduced
}

// store is the interface through which a reflector writes to a Cache.
type store[T any] struct {
	cache  *Cache[T]
	synced func()
}

var _ toolscache.TransformingStore = store[struct{}]{}

// Transformer reduces the objects of a streaming list as they arrive, not when the list is complete.
func (s store[T]) Transformer() toolscache.TransformFunc {
	return func(value any) (any, error) { return s.cache.entryOf(value), nil }
}

func (s store[T]) Add(value any) error {
	return s.Update(value)
}

func (s store[T]) Update(value any) error {
	entry := s.cache.entryOf(value)
	s.cache.set(client.ObjectKeyFromObject(entry), entry.item)
	return nil
}

func (s store[T]) Delete(value any) error {
	s.cache.set(client.ObjectKeyFromObject(s.cache.entryOf(value)), nil)
	return nil
}

func (s store[T]) Replace(values []any, _ string) error {
	items := map[types.NamespacedName]*T{}
	for _, value := range values {
		if entry := s.cache.entryOf(value); entry.item != nil {
			items[client.ObjectKeyFromObject(entry)] = entry.item
		}
	}
	s.cache.replace(items)
	s.synced()
	return nil
}

func (store[T]) Resync() error {
	return nil
}
