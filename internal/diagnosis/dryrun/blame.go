package dryrun

import (
	"context"
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/target"
)

// blame assigns the error of each request to the webhooks that may have caused the error. A request that was made for one
// webhook also reaches every other webhook that selects it. Its error may name no webhook, or a name that several webhooks
// have.
func (s *session) blame(ctx context.Context, asked []*webhook, rise func(*webhook) probe.Count) {
	if !slices.ContainsFunc(asked, func(w *webhook) bool { return w.Error.IsFailure() || w.Event.IsFailure() || rise(w).Failed() > 0 }) {
		return
	}
	all, namesakes := s.withOthers(ctx, asked), map[probe.CountKey][]*webhook{}
	for _, w := range all {
		namesakes[w.key()] = append(namesakes[w.key()], w)
	}
	for _, sent := range s.sent {
		if !sent.err.IsFailure() {
			continue
		}
		suspects := s.suspects(ctx, sent, all, rise)
		for _, w := range suspects {
			if !w.Failure.IsFailure() || w.Request == sent.ProbeRequest {
				w.Failure, w.FailedRequest, w.Ambiguous = sent.err, sent.ProbeRequest, len(suspects) > 1
			}
		}
		for _, w := range asked {
			if w.Request == sent.ProbeRequest && len(suspects) > 0 && !slices.Contains(suspects, w) {
				w.Blocker = suspects[0].name()
			}
		}
	}
	for _, w := range asked {
		// A call that fails open has its own counter and appears in no error, so only a namesake with the same failurePolicy
		// can be confused with this webhook.
		w.HasNamesake = slices.ContainsFunc(namesakes[w.key()], func(other *webhook) bool { return other != w && other.FailsOpen == w.FailsOpen })
		if w.Error.Kind == probe.ConversionFailure && w.Error.Name != w.name() {
			w.Blocker = w.Error.Name
		}
	}
}

// withOthers returns the webhooks that were asked about, and the cluster's other admission webhooks if they can be listed.
func (s *session) withOthers(ctx context.Context, asked []*webhook) []*webhook {
	targets, _ := s.Targets(ctx, target.AdmissionKinds())
	return slices.Concat(asked, webhooksOf(slices.DeleteFunc(targets, func(t *target.Target) bool {
		return slices.ContainsFunc(asked, func(w *webhook) bool { return w.target.UID == t.UID })
	})))
}

// suspects returns the webhooks that could have failed a request, judging by the request's error and the API server's
// counters.
func (s *session) suspects(ctx context.Context, sent *sentRequest, all []*webhook, rise func(*webhook) probe.Count) []*webhook {
	suspects := slices.DeleteFunc(slices.Clone(all), func(w *webhook) bool {
		return !sent.err.IsAbout(w.target, w.Field) || w.FailsOpen && sent.err.Kind != probe.PatchFailure
	})
	for _, fits := range []func(*webhook) bool{
		func(w *webhook) bool {
			return match.New(w.Webhook, s.namespaceLabels(ctx)).Selects(sent.matchable()) != match.No
		},
		func(w *webhook) bool { return w.Server.String() == sent.err.Server() },
		func(w *webhook) bool { return rise(w).FailedClosed+rise(w).Unapplied+rise(w).ConditionErrors > 0 },
	} {
		// A test that no suspect fits is skipped. That happens when the counters could not be read.
		if fitting := slices.DeleteFunc(slices.Clone(suspects), func(w *webhook) bool { return !fits(w) }); len(fitting) > 0 {
			suspects = fitting
		}
	}
	return suspects
}
