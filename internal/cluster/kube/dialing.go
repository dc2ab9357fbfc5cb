package kube

import (
	"net/http"
	"net/http/httptrace"
	"sync"

	"github.com/pkg/errors"
	"golang.org/x/sync/semaphore"
)

// maxDialing is more than one, so that a single lost packet holds up no other request.
const maxDialing = 2

// dialGate lets few requests at a time look for a connection.
//
// An API server allows as few as 100 streams on one, so watches fill many. Whenever the last is full,
// net/http dials once for every request that is waiting, and then keeps only one of the connections.
type dialGate struct {
	next    http.RoundTripper
	dialing *semaphore.Weighted
}

func newDialGate(next http.RoundTripper) http.RoundTripper {
	return dialGate{next: next, dialing: semaphore.NewWeighted(maxDialing)}
}

func (g dialGate) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if err := g.dialing.Acquire(ctx, 1); err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, errors.Wrap(err, "waiting for a connection")
	}
	done := sync.OnceFunc(func() { g.dialing.Release(1) })
	defer done()
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { done() }}
	return g.next.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, trace)))
}

// WrappedRoundTripper lets client-go reach the transport, to close its idle connections.
func (g dialGate) WrappedRoundTripper() http.RoundTripper {
	return g.next
}
