package injector

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/pkg/errors"
)

var errNotLeading = errors.New("this replica does not lead")

// term gates everything that the injector sends to the cluster.
type term struct {
	current atomic.Pointer[context.Context]
	writers sync.RWMutex // each write holds it for reading
}

func (t *term) begin(ctx context.Context) {
	t.current.Store(&ctx)
}

// end waits for the writes under way, which the end of the term's context has cancelled.
func (t *term) end() {
	t.writers.Lock()
	defer t.writers.Unlock()
	t.current.Store(nil)
}

func (t *term) active() bool {
	current := t.current.Load()
	return current != nil && (*current).Err() == nil
}

// do runs a write with a context that ends with the term, or returns errNotLeading.
func (t *term) do(ctx context.Context, write func(context.Context) error) error {
	t.writers.RLock()
	defer t.writers.RUnlock()
	current := t.current.Load()
	if current == nil || (*current).Err() != nil {
		return errNotLeading
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(*current, cancel)()
	err := write(ctx)
	if err != nil && ctx.Err() != nil {
		return errNotLeading
	}
	return err
}
