package kube

import (
	"net/http"
	"sync/atomic"
	"time"
)

// minSkew is the least difference between two clocks that a Date header can show, since it counts whole seconds.
const minSkew = 3 * time.Second

// serverClock is a transport that learns the API server's time from the Date of its first answer.
// Later answers may come from a Pod or an aggregated API, with clocks of their own.
type serverClock struct {
	next http.RoundTripper
	skew *atomic.Pointer[time.Duration]
}

func (c serverClock) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.next.RoundTrip(request)
	if err != nil || c.skew.Load() != nil {
		return response, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		c.skew.CompareAndSwap(nil, new(time.Until(date)))
	}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the transport, to close its idle connections.
func (c serverClock) WrappedRoundTripper() http.RoundTripper {
	return c.next
}

// Now returns the time by the API server's clock, or by this machine's until that has answered.
func (c *Client) Now() time.Time {
	if skew := c.skew.Load(); skew != nil && skew.Abs() >= minSkew {
		return time.Now().Add(*skew)
	}
	return time.Now()
}
