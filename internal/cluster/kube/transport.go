package kube

import (
	"context"
	"maps"
	"math"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// maxDialing is how many requests may wait for a connection at once. It is more than 1, so that a single lost packet
	// delays no other request.
	maxDialing = 2
	// maxRetryAfter is the longest Retry-After that is honoured.
	maxRetryAfter = 5 * time.Minute
)

type preconditionKey struct{}

// WithPrecondition returns a context whose requests are sent only if check returns nil. The transport calls check at the
// last moment: after any wait for the rate limiter or a connection, and again before each retry.
func WithPrecondition(ctx context.Context, check func() error) context.Context {
	return context.WithValue(ctx, preconditionKey{}, check)
}

// transport is the innermost http.RoundTripper of every request. It limits dialing, checks preconditions, honours
// Retry-After, and reads the API server's clock.
type transport struct {
	next http.RoundTripper
	// dialing limits the requests that wait for a connection. An API server allows as few as 100 streams on a connection, so
	// watches fill many connections. Whenever the newest connection is full, net/http dials once for every waiting request,
	// and then keeps only one of the new connections.
	dialing *semaphore.Weighted
	// skew is set from the Date header of the first response. Later responses may come from a Pod or an aggregated API,
	// which have their own clocks.
	skew *atomic.Pointer[time.Duration]

	mu sync.Mutex
	// notBefore has the time at which each Retry-After ends. client-go honours that header only within the deadline of a
	// single call.
	notBefore map[requestKey]time.Time
}

// requestKey identifies a request and its retries.
type requestKey struct {
	method, path, fieldSelector string
}

func newTransport(next http.RoundTripper, skew *atomic.Pointer[time.Duration]) *transport {
	return &transport{next: next, dialing: semaphore.NewWeighted(maxDialing), skew: skew, notBefore: map[requestKey]time.Time{}}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	key := requestKey{method: request.Method, path: request.URL.Path, fieldSelector: request.URL.Query().Get("fieldSelector")}
	connected := sync.OnceFunc(func() { t.dialing.Release(1) })
	err := errors.Wrap(t.dialing.Acquire(ctx, 1), "waiting for a connection")
	if err == nil {
		defer connected()
		err = t.admit(ctx, key)
	}
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected() }}
	response, err := t.next.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, trace)))
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		t.skew.CompareAndSwap(nil, new(time.Until(date)))
	}
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil && response.StatusCode >= http.StatusTooManyRequests {
		t.postpone(key, min(time.Duration(seconds)*time.Second, maxRetryAfter))
	}
	return response, nil
}

func (t *transport) admit(ctx context.Context, key requestKey) error {
	t.mu.Lock()
	remaining := time.Until(t.notBefore[key])
	t.mu.Unlock()
	if remaining > 0 {
		return apierrors.NewTooManyRequests("the API server has asked for a pause", int(math.Ceil(remaining.Seconds())))
	}
	if check, ok := ctx.Value(preconditionKey{}).(func() error); ok {
		return check()
	}
	return nil
}

func (t *transport) postpone(key requestKey, delay time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(t.notBefore, func(_ requestKey, until time.Time) bool { return !until.After(now) })
	t.notBefore[key] = now.Add(delay)
}

// WrappedRoundTripper lets client-go reach the transport, to close its idle connections.
func (t *transport) WrappedRoundTripper() http.RoundTripper {
	return t.next
}
