package kube

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/pkg/errors"
)

// slowDialer gives each request a connection or an error when told to, and never an answer.
type slowDialer struct {
	outcomes chan error
	arrived  atomic.Int32
}

func (d *slowDialer) RoundTrip(request *http.Request) (*http.Response, error) {
	d.arrived.Add(1)
	ctx := request.Context()
	select {
	case err := <-d.outcomes:
		if err != nil {
			return nil, err
		}
		httptrace.ContextClientTrace(ctx).GotConn(httptrace.GotConnInfo{})
	case <-ctx.Done():
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestFewRequestsDialAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dialer := &slowDialer{outcomes: make(chan error)}
		gate := newTransport(dialer, nil)
		send := func(ctx context.Context) error {
			request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "https://127.0.0.1", nil)
			_, err := gate.RoundTrip(request) //nolint:bodyclose // There is never a response.
			return err
		}
		expect := func(when string, want int32) {
			t.Helper()
			synctest.Wait()
			if got := dialer.arrived.Load(); got != want {
				t.Fatalf("%s, %d requests had passed the gate, want %d", when, got, want)
			}
		}

		for range 10 {
			go send(t.Context()) //nolint:errcheck // They end with the test.
		}
		expect("at first", maxDialing)
		dialer.outcomes <- nil
		expect("after one got a connection", maxDialing+1)
		dialer.outcomes <- errors.New("connection refused")
		expect("after one failed", maxDialing+2)

		ctx, cancel := context.WithTimeout(t.Context(), ReadTimeout)
		defer cancel()
		if err := send(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a request that waited past its deadline returned %v", err)
		}
	})
}
