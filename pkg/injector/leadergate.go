package injector

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/pkg/errors"
)

var errNotLeading = errors.New("this replica does not lead")

// leaderGate lets writes and Events through only while this replica leads.
type leaderGate struct {
	current atomic.Pointer[context.Context]
	writers sync.RWMutex // each write holds it for reading
}

func (g *leaderGate) begin(ctx context.Context) {
	g.current.Store(&ctx)
}

// end waits for the writes under way, which the end of leadership has cancelled.
func (g *leaderGate) end() {
	g.writers.Lock()
	defer g.writers.Unlock()
	g.current.Store(nil)
}

func (g *leaderGate) active() bool {
	current := g.current.Load()
	return current != nil && (*current).Err() == nil
}

// do runs a write with a context that ends with leadership, or returns errNotLeading.
func (g *leaderGate) do(ctx context.Context, write func(context.Context) error) error {
	g.writers.RLock()
	defer g.writers.RUnlock()
	current := g.current.Load()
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
