package reconcile

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cluster/kube"
)

var (
	errNotLeading = errors.New("this replica does not lead")
	// errInterrupted means that leadership ended during a write, so the write may have been made. It wraps errNotLeading.
	errInterrupted = errors.WithMessage(errNotLeading, "the write was interrupted")
)

// LeaderGate lets writes and Events through only while this replica leads.
type LeaderGate struct {
	current atomic.Pointer[leadership]
	writers sync.RWMutex // each write holds it for reading
}

// leadership is one term as the leader.
type leadership struct {
	ctx context.Context //nolint:containedctx // Its end is the end of the leadership.
	// held reports whether the Lease is still valid by the clock. A process that was paused learns too late that ctx has
	// ended.
	held func() bool
}

func (l *leadership) check() error {
	if l == nil || l.ctx.Err() != nil || !l.held() {
		return errNotLeading
	}
	return nil
}

// Begin lets writes through until ctx ends, for as long as held is true.
func (g *LeaderGate) Begin(ctx context.Context, held func() bool) {
	g.current.Store(&leadership{ctx: ctx, held: held})
}

// End closes the gate, and waits for the writes that are under way. The end of the term has already cancelled those writes.
func (g *LeaderGate) End() {
	g.writers.Lock()
	defer g.writers.Unlock()
	g.current.Store(nil)
}

// Active reports whether this replica may write now.
func (g *LeaderGate) Active() bool {
	return g.current.Load().check() == nil
}

// Do runs a write with a context that ends with leadership, or returns errNotLeading.
func (g *LeaderGate) Do(ctx context.Context, write func(context.Context) error) error {
	g.writers.RLock()
	defer g.writers.RUnlock()
	current := g.current.Load()
	if err := current.check(); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(kube.WithPrecondition(ctx, current.check))
	defer cancel()
	defer context.AfterFunc(current.ctx, cancel)()
	err := write(ctx)
	if err != nil && ctx.Err() != nil {
		return errInterrupted
	}
	return err
}
