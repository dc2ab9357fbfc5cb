package reconcile

import (
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// maxDeferral is the longest that a less urgent request waits for a pause in CA writes.
const maxDeferral = 10 * time.Second

// WriteTracker follows the CA writes of all kinds, so that less urgent requests (Events, releases
// of field ownership) can wait for a pause instead of competing with them for the API server.
type WriteTracker struct {
	clock clock.PassiveClock

	mu       sync.Mutex
	inFlight int
	last     time.Time
}

// NewWriteTracker returns a tracker that has seen no write.
func NewWriteTracker(clock clock.PassiveClock) *WriteTracker {
	return &WriteTracker{clock: clock}
}

// begin counts a write as in flight until end is called.
func (t *WriteTracker) begin() (end func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inFlight++
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.inFlight--
		t.last = t.clock.Now()
	}
}

// untilIdle returns how much longer a request should wait until CA writes have paused for the period idle. It returns zero
// after such a pause, or once the request has waited for maxDeferral.
func (t *WriteTracker) untilIdle(idle time.Duration, waitingSince time.Time) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.clock.Since(waitingSince) >= maxDeferral:
		return 0
	case t.inFlight > 0:
		return idle
	}
	return max(0, idle-t.clock.Since(t.last))
}
