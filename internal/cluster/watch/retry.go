package watch

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

const (
	// unavailableGap and forbiddenGap are the least time between two retries in each retry queue, however many watches wait
	// there.
	unavailableGap = 100 * time.Millisecond
	forbiddenGap   = 250 * time.Millisecond
	// lastingFailures is the highest count of failures that affects a watch's rank. Watches that have failed more often
	// retry in order of arrival.
	lastingFailures = 8
)

// retryQueue spaces the retries of failing watches, so that thousands do not land on an API server that is already
// struggling. The watches that have failed least often go first, so lasting failures do not delay the retry of a transient
// failure.
type retryQueue struct {
	clock clock.WithDelayedExecution
	gap   time.Duration

	mu sync.Mutex
	// waiting is indexed by the number of failures.
	waiting [lastingFailures + 1][]waiter
	// pausing is true during the gap after a paced retry.
	pausing bool
}

type waiter struct {
	cancelled func() error
	start     chan<- bool
}

// wait blocks until a watch may retry, or ctx ends. paced is true if the retry waited for its turn, and false if recovered
// released it early.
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

// recovered lets two more watches retry at once. If the failure is over for all watches, the number that retry doubles with
// each round trip.
func (q *retryQueue) recovered() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.release(false)
	q.release(false)
}

// pace starts a retry now and another after each gap, until no watch is waiting. The lock must be held.
func (q *retryQueue) pace() {
	q.pausing = q.release(true)
	if q.pausing {
		q.clock.AfterFunc(q.gap, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.pace()
		})
	}
}

// release starts the first waiting retry. It returns false if no watch is waiting. The lock must be held.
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
