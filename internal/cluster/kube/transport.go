package kube

import (
	"context"
	"maps"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
)

// maxRetryAfter bounds how long one answer can put off a request.
const maxRetryAfter = 5 * time.Minute

type preconditionKey struct{}

// WithPrecondition returns a context whose requests are sent only if check returns nil. It is called at
// the last moment, after any wait for the rate limiter or a connection, and again before each retry.
func WithPrecondition(ctx context.Context, check func() error) context.Context {
	return context.WithValue(ctx, preconditionKey{}, check)
}

// sendGuard is the innermost transport. It holds back a request whose precondition fails, and one that repeats
// a request sooner than its Retry-After allows. client-go heeds that header only within one call's deadline.
type sendGuard struct {
	next  http.RoundTripper
	clock clock.PassiveClock

	mu        sync.Mutex
	notBefore map[requestKey]time.Time
}

// requestKey is what a request has in common with its retries.
type requestKey struct {
	method, path, fieldSelector string
}

func newSendGuard(next http.RoundTripper) http.RoundTripper {
	return &sendGuard{next: next, clock: clock.RealClock{}, notBefore: map[requestKey]time.Time{}}
}

func (g *sendGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	key := requestKey{method: request.Method, path: request.URL.Path, fieldSelector: request.URL.Query().Get("fieldSelector")}
	if err := g.admit(request.Context(), key); err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	response, err := g.next.RoundTrip(request)
	if err == nil && response.StatusCode >= http.StatusTooManyRequests {
		if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
			g.postpone(key, min(time.Duration(seconds)*time.Second, maxRetryAfter))
		}
	}
	return response, err
}

func (g *sendGuard) admit(ctx context.Context, key requestKey) error {
	g.mu.Lock()
	remaining := g.notBefore[key].Sub(g.clock.Now())
	g.mu.Unlock()
	if remaining > 0 {
		return apierrors.NewTooManyRequests("the API server has asked for a pause", int(math.Ceil(remaining.Seconds())))
	}
	if check, ok := ctx.Value(preconditionKey{}).(func() error); ok {
		return check()
	}
	return nil
}

func (g *sendGuard) postpone(key requestKey, delay time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.clock.Now()
	maps.DeleteFunc(g.notBefore, func(_ requestKey, until time.Time) bool { return !until.After(now) })
	g.notBefore[key] = now.Add(delay)
}

// WrappedRoundTripper lets client-go reach the transport, to close its idle connections.
func (g *sendGuard) WrappedRoundTripper() http.RoundTripper {
	return g.next
}
