package webhook

import (
	"context"
	"sync"
)

// Calls is a steady stream of calls.
type Calls struct {
	stop     context.CancelFunc
	running  sync.WaitGroup
	passed   int
	failures []error
}

// Stream makes one call after another until it is stopped.
func Stream(ctx context.Context, call func(context.Context) error) *Calls {
	ctx, stop := context.WithCancel(ctx)
	c := &Calls{stop: stop}
	c.running.Go(func() {
		for ctx.Err() == nil {
			if err := call(ctx); err == nil {
				c.passed++
			} else if ctx.Err() == nil {
				c.failures = append(c.failures, err)
			}
		}
	})
	return c
}

// Stop ends the stream and says how its calls went. It can be called again.
func (c *Calls) Stop() (passed int, failures []error) {
	c.stop()
	c.running.Wait()
	return c.passed, c.failures
}
