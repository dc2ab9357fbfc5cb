package watch

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

const (
	// unavailableGap and forbiddenGap are the least time between two retries of the watches
	// that fail in that way, however many there are.
	unavailableGap = 100 * time.Millisecond
	forbiddenGap   = 250 * time.Millisecond
	// lastingFailures is the number of failures in a row from which watches are retried in order of arrival.
	lastingFailures = 8
)

// retryQueue spaces the retries of failing watches, so that thousands do not land on a server that is already
// struggling. Those that have failed least often go first, so lasting failures do not delay a passing one.
type retryQueue struct {
	clock clock.WithDelayedExecution
	gap   time.Duration

	mu sync.Mutex
	// waiting is indexed by the number of failures.
	waiting [lastingFailures + 1][]waiter
	// pausing is true for a gap after each paced retry.
	pausing bool
}

type waiter struct {
	cancelled func() error
	start     chan<- bool
}

// wait blocks until a watch may retry or ctx ends. It reports whether the retry is one of the paced ones.
func (q *retryQueue) wait(ctx context.Context, failures int) (paced bool) {
	start, rank := make(chan bool, 1), min(failures, lastingFailures)
	q.mu.Lock()
	q.waiting[rank] = append(q.waiting[rank], waiter{cancelled: ctx.Err, start: start})
	if !q.pausing {
		q.pace()
	}
	q.mu.Unlock()

	select {
	case paced = <-start:
	case <-ctx.Done():
	}
	return paced
}

// recovered lets two more watches retry at once. If the failure is over for all, their number doubles with each round trip.
func (q *retryQueue) recovered() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.release(false)
	q.release(false)
}

// pace starts one retry now and one after each gap, until none is waiting. The lock must be held.
func (q *retryQueue) pace() {
	if q.pausing = q.release(true); q.pausing {
		q.clock.AfterFunc(q.gap, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.pace()
		})
	}
}

// release starts the first retry that is waiting, and reports whether there was one. The lock must be held.
func (q *retryQueue) release(paced bool) bool {
	for rank := range q.waiting {
		for len(q.waiting[rank]) > 0 {
			first := q.waiting[rank][0]
			q.waiting[rank] = q.waiting[rank][1:]
			if first.cancelled() == nil {
				first.start <- paced
				return true
			}
		}
	}
	return false
}
