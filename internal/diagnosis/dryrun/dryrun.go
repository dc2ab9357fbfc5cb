// Package dryrun makes the API server call webhooks. For each webhook, it sends a request with dryRun=All that the API
// server passes to that webhook, and it reads the API server's counters before and after.
//
// It gathers the evidence that package verify judges. It stores nothing in the cluster.
package dryrun

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

const (
	// maxCalls is the most webhooks that are called at once. A webhook that never answers occupies its slot until its
	// timeout.
	maxCalls = 32
	// countGap is the least time between the two reads of the counters, when only other clients' calls can show a failure.
	countGap = 2 * time.Second
)

// Caller gathers the API server's own evidence on its calls.
type Caller struct {
	Client *kube.Client
	// Send is false to read only the counters and the Events, and send no request.
	Send bool
	// Targets lists all targets of the given kinds. Resources returns the API server's discovery.
	Targets   func(context.Context, []*target.Kind) ([]*target.Target, error)
	Resources func() (kube.Resources, error)
}

// Calls has the evidence on each webhook of one target, by the webhook's name. A conversion webhook has the name "".
type Calls map[string]Call

// Call is the evidence on one webhook.
type Call struct {
	// Request is the last request that was sent for the webhook. It is nil if no request was sent, and Obstacle may then say
	// why.
	Request  *ProbeRequest
	Obstacle *finding.Finding
	// Certain is true if the API server must call the webhook for Request, so that no counter has to confirm the call.
	Certain bool
	// Unused is true if the cluster serves nothing for which the webhook could be called.
	Unused bool
	// Passed is true if Request got through admission. Otherwise Error is the API server's error.
	Passed bool
	Error  probe.CallError
	// Blocker is the name of another webhook, if Error is that webhook's failure.
	Blocker string

	// Failure is the error of any of our requests that this webhook has failed. FailedRequest is that request, or nil for a
	// list.
	Failure       probe.CallError
	FailedRequest *ProbeRequest
	// Ambiguous is true if Failure may belong to another webhook. HasNamesake is true if the counters and the Event may
	// belong to another webhook with the same name.
	Ambiguous, HasNamesake bool
	// Converted is true if stored objects have been listed in another version. Unconvertible is an object that cannot be
	// converted, although other objects can.
	Converted     bool
	Unconvertible types.NamespacedName

	// Count covers the time since the API server started. Increase is the increase during Period, between our two reads. It is
	// nil if the increase is not known.
	Count    probe.Count
	Increase *probe.Count
	Period   time.Duration
	// Event is the latest Event that quotes a failed call to the webhook. Events are read only if Request has not passed.
	Event probe.FailedCall
	// MissingRights are the rights whose lack kept the counters or the Events from being read.
	MissingRights []finding.Right
}

// webhook is one entry of a configuration, or the conversion of a CRD.
type webhook struct {
	target *target.Target
	target.Field
	Call
}

func (w *webhook) key() probe.CountKey {
	return probe.KeyOf(w.target, w.Field)
}

func webhooksOf(targets []*target.Target) (all []*webhook) {
	for _, t := range targets {
		for _, f := range t.Fields {
			if t.Kind.IsBuiltin() && f.Webhook != nil && !f.Webhook.Unused {
				all = append(all, &webhook{target: t, Field: f})
			}
		}
	}
	return all
}

// Call returns the evidence on each target, by its UID.
func (c Caller) Call(ctx context.Context, targets []*target.Target) map[types.UID]Calls {
	asked := webhooksOf(targets)
	if len(asked) == 0 {
		return nil
	}
	before, countsErr := probe.ReadCounts(ctx, c.Client)
	firstRead, s := time.Now(), newSession(c)
	if c.Send {
		var calling errgroup.Group
		calling.SetLimit(maxCalls)
		for _, w := range asked {
			calling.Go(func() error { s.call(ctx, w); return nil })
		}
		_ = calling.Wait() // Failures are part of the evidence.
	}

	var events map[string]probe.FailedCall
	var eventsErr error
	unsettled := slices.DeleteFunc(slices.Clone(asked), func(w *webhook) bool { return w.Passed || w.Unused || w.Error.IsFailure() })
	if len(unsettled) > 0 {
		events, eventsErr = probe.ReadFailedCalls(ctx, c.Client)
	}
	after, mayRise := before, slices.ContainsFunc(unsettled, func(w *webhook) bool { return before.ByWebhook[w.key()].Failed() > 0 })
	if mayRise {
		kube.Sleep(ctx, clock.RealClock{}, countGap-time.Since(firstRead))
	}
	if countsErr == nil && (mayRise || len(s.sent) > 0) {
		after, countsErr = probe.ReadCounts(ctx, c.Client)
	}
	for _, w := range asked {
		w.Count, w.Event, w.MissingRights = after.ByWebhook[w.key()], events[w.name()], kube.MissingRights(countsErr, eventsErr)
		if countsErr == nil && after.Started == before.Started { // The counters of two API servers cannot be compared.
			w.Increase, w.Period = new(w.Count.Since(before.ByWebhook[w.key()])), time.Since(firstRead)
		}
	}
	s.blame(ctx, asked, func(w *webhook) probe.Count { return after.ByWebhook[w.key()].Since(before.ByWebhook[w.key()]) })

	found := map[types.UID]Calls{}
	for _, w := range asked {
		if found[w.target.UID] == nil {
			found[w.target.UID] = Calls{}
		}
		found[w.target.UID][w.Entry()] = w.Call
	}
	return found
}

// name returns the name by which an error refers to the webhook.
func (w *webhook) name() string {
	if w.Webhook.Conversion != nil {
		return w.Webhook.Conversion.ObjectKind
	}
	return w.Entry()
}
