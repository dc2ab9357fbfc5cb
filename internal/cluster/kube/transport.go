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
	// maxDialing is more than one, so that a single lost packet holds up no other request.
	maxDialing = 2
	// maxRetryAfter bounds how long one answer can put off a request.
	maxRetryAfter = 5 * time.Minute
)

type preconditionKey struct{}

// WithPrecondition returns a context whose requests are sent only if check returns nil. It is called at
// the last moment, after any wait for the rate limiter or a connection, and again before each retry.
func WithPrecondition(ctx context.Context, check func() error) context.Context {
	return context.WithValue(ctx, preconditionKey{}, check)
}

// transport is the innermost one of every request. It holds some requests back, and learns from the answers.
type transport struct {
	next http.RoundTripper
	// dialing lets few requests at a time look for a connection. An API server allows as few as 100 streams on one, so watches fill
	// many. Whenever the last is full, net/http dials once for every request that is waiting, and then keeps only one of the connections.
	dialing *semaphore.Weighted
	// skew is set by the Date of the first answer. Later answers may come from a Pod or an aggregated API, with clocks of their own.
	skew *atomic.Pointer[time.Duration]

	mu sync.Mutex
	// notBefore has the end of each Retry-After. client-go heeds that header only within one call's deadline.
	notBefore map[requestKey]time.Time
}

// requestKey is what a request has in common with its retries.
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
