// Package kube is the client for the API server. It gives every request a deadline, a backoff and logging without bodies,
// and it does discovery and access reviews.
//
// It is the lowest layer that does I/O. The watches, the target client and the checks are all built on it.
package kube

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
)

const (
	// ReadTimeout bounds a read, and the wait for a watch to open. With the longest
	// delay of Backoff, it keeps the recovery from a hung request under 15 s.
	ReadTimeout = 10 * time.Second

	// WriteTimeout is longer than an admission webhook's default timeout of 10 s, so that a hung webhook that fails open
	// cannot block a write.
	WriteTimeout = 11 * time.Second

	// ForbiddenGrace is how long a 403 must last before it is believed. A starting API server forbids everything for a
	// moment.
	ForbiddenGrace = 3 * time.Second

	// bodyVerbosity is the level from which client-go logs the bodies of requests and responses.
	bodyVerbosity = 8
)

// Backoff returns the delays between retries. They never exceed 3.5 s, however long the outage.
func Backoff() wait.Backoff {
	return wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.75, Steps: math.MaxInt32, Cap: 2 * time.Second}
}

// Sleep waits for a period. It returns false if ctx ends first.
func Sleep(ctx context.Context, clock clock.Clock, period time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-clock.After(period):
	}
	return ctx.Err() == nil
}

type timeoutKey struct{}

// WithRequestTimeout returns a context in which each request has the given timeout in place of the default. Zero keeps the
// default.
func WithRequestTimeout(ctx context.Context, timeout time.Duration) context.Context {
	return context.WithValue(ctx, timeoutKey{}, timeout)
}

// RequestContext returns the context for one request: it ends after timeout, and logs no body.
func RequestContext(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	chosen, _ := ctx.Value(timeoutKey{}).(time.Duration)
	return context.WithTimeout(WithoutBodyLogs(ctx), cmp.Or(chosen, timeout))
}

// WithoutBodyLogs keeps client-go from logging bodies, which can hold private keys, at any verbosity.
func WithoutBodyLogs(ctx context.Context) context.Context {
	logger := klog.FromContext(ctx)
	if sink := logger.GetSink(); sink != nil {
		return klog.NewContext(ctx, logger.WithSink(bodilessSink{sink, ctx.Err}))
	}
	return ctx
}

type bodilessSink struct {
	logr.LogSink
	// callerErr returns an error once the context of the request's caller has ended.
	callerErr func() error
}

func (s bodilessSink) Enabled(level int) bool {
	return level < bodyVerbosity && s.LogSink.Enabled(level)
}

// Error drops client-go's complaint about a body whose reading we cancelled ourselves, or whose caller has run out of
// time. The caller gets the same error from the request.
func (s bodilessSink) Error(err error, message string, keysAndValues ...any) {
	if !errors.Is(err, context.Canceled) && s.callerErr() == nil {
		s.LogSink.Error(err, message, keysAndValues...)
	}
}

// Denial tells a lasting 403 from the brief 403 of an API server that is starting. The zero value is ready to use.
type Denial struct {
	since time.Time
}

// InGracePeriod takes the result of each attempt, and reports whether it is a 403 that has not yet lasted for ForbiddenGrace.
func (d *Denial) InGracePeriod(err error, now time.Time) bool {
	if !apierrors.IsForbidden(err) {
		d.since = time.Time{}
		return false
	}
	if d.since.IsZero() {
		d.since = now
	}
	return now.Sub(d.since) < ForbiddenGrace
}
