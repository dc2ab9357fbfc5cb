// Package intern lets callers share a value that is computed from the same content, for as long as any caller refers to the
// value. The sources, the targets and the patches use it, so that a large bundle is parsed and encoded only once.
package intern

import (
	"crypto/sha256"
	"runtime"
	"sync"
	"weak"
)

// minSize is the size of content below which sharing a value would cost more than it saves.
const minSize = 4 << 10

// key is the digest of the content.
type key [sha256.Size]byte

// Table holds the values of one computation. The zero value is ready to use, and safe for concurrent use.
type Table[V any] struct {
	mu      sync.Mutex
	entries map[key]weak.Pointer[entry[V]]
}

type entry[V any] struct {
	once  sync.Once
	value V
}

// Of returns the value for content, and calls compute only if the table has no such value. The value is shared and must not
// be changed. It stays in the table for as long as the returned pointer is reachable.
func Of[V any, Content string | []byte](t *Table[V], content Content, compute func() V) *V {
	if len(content) < minSize {
		return new(compute())
	}
	digest := sha256.New()
	var buffer [minSize]byte // Converting a whole string would copy it.
	for len(content) > 0 {
		n := copy(buffer[:], content)
		digest.Write(buffer[:n])
		content = content[n:]
	}
	e := t.entry(key(digest.Sum(nil)))
	e.once.Do(func() { e.value = compute() })
	return &e.value
}

func (t *Table[V]) entry(id key) *entry[V] {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.entries[id].Value(); e != nil {
		return e
	}
	if t.entries == nil {
		t.entries = map[key]weak.Pointer[entry[V]]{}
	}
	e := &entry[V]{}
	t.entries[id] = weak.Make(e)
	runtime.AddCleanup(e, t.forget, id)
	return e
}

func (t *Table[V]) forget(id key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entries[id].Value() == nil { // A live entry was added for the same content after the collection.
		delete(t.entries, id)
	}
}
