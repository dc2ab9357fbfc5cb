package injector

import (
	"sync"
	"time"
)

// maxDeferral is the longest that CA writes can keep a chore waiting.
const maxDeferral = 10 * time.Second

// traffic follows the CA writes of all kinds, so that chores (Events, releases of ownership)
// can wait for a lull instead of competing with them for the API server.
type traffic struct {
	mu       sync.Mutex
	inFlight int
	last     time.Time
}

// begin counts a write until the function that it returns is called.
func (t *traffic) begin() (end func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inFlight++
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.inFlight--
		t.last = time.Now()
	}
}

// wait returns how long a chore that has been due since then should wait for a lull, or zero.
func (t *traffic) wait(lull time.Duration, due, now time.Time) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case now.Sub(due) >= maxDeferral:
		return 0
	case t.inFlight > 0:
		return lull
	}
	return max(0, lull-now.Sub(t.last))
}
