package kube

import (
	"context"
	"sync"

	"k8s.io/client-go/util/workqueue"
)

// Once computes the value under each key one time, however many goroutines ask. The zero value is ready to use.
type Once[K comparable, V any] struct {
	mu    sync.Mutex
	calls map[K]func() (V, error)
}

// Do calls compute the first time that it sees a key, and returns that result for the key from then on.
func (o *Once[K, V]) Do(key K, compute func() (V, error)) (V, error) {
	o.mu.Lock()
	if o.calls == nil {
		o.calls = map[K]func() (V, error){}
	}
	if o.calls[key] == nil {
		o.calls[key] = sync.OnceValues(compute)
	}
	call := o.calls[key]
	o.mu.Unlock()
	return call()
}

// InParallel visits every item, a few at a time, so that their requests do not all reach the API server at once.
func InParallel[T any](items []T, visit func(int, T)) {
	const workers = 16
	workqueue.ParallelizeUntil(context.Background(), workers, len(items), func(i int) { visit(i, items[i]) })
}
