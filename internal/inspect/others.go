package inspect

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/diagnosis/cause"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
)

// maxChain is the longest chain of webhooks that is followed, where each webhook blocks the previous webhook's server.
const maxChain = 5

// list is the checker's Lister. It makes no request for a kind that the current run has listed whole.
func (s *Inspector) list(ctx context.Context, kind *target.Kind) ([]*target.Target, error) {
	if targets, known := s.listed[kind.Name()]; known {
		return targets, nil
	}
	return s.recent.targets.Do(kind.Name(), func() ([]*target.Target, error) {
		return targetclient.Finder{Client: s.config.Client, Managed: s.managed, Unmanaged: true}.List(ctx, kind)
	})
}

// verifyChain checks the targets' servers, and adds the targets that they depend on, such as a webhook that refuses a
// server's Pods. So the root cause is reported once, on its own target.
func (e *evaluation) verifyChain(ctx context.Context) error {
	for depth := 0; ; depth++ {
		unchecked := slices.Clone(e.Targets)
		if err := e.verify(ctx); err != nil {
			return err
		}
		blocking := e.blockingTargets(ctx)
		if len(blocking) == 0 || depth == maxChain {
			e.clearNamesakes()
			e.addAggregatedAPIs(ctx)
			return nil
		}
		e.Targets = unchecked
		for _, t := range blocking {
			i, err := e.newTargetStatus(ctx, t)
			if err != nil {
				return err
			}
			e.Targets = append(e.Targets, i)
		}
	}
}

// blockingTargets returns the targets that a finding blames, that have failed one of our dry runs, or that a webhook is
// called through. It leaves out the targets that are already in the result.
func (e *evaluation) blockingTargets(ctx context.Context) (blocking []*target.Target) {
	blamed, present := sets.New[string](), sets.New[types.UID]()
	for _, i := range e.Targets {
		for _, f := range i.findings {
			if f.Effect.IsFailure() {
				blamed.Insert(f.BlockedBy)
			}
		}
		// A query for only the annotated targets adds an unannotated target only if that explains an annotated target's
		// failure.
		for _, call := range e.stoppedCalls(&i) {
			if e.config.Unmanaged {
				blamed.Insert(call.Blocker)
			}
		}
		if t := i.Decision.Target; t != nil {
			present.Insert(t.UID)
			for _, f := range t.Fields {
				blamed.Insert(f.APIService())
			}
		}
	}
	blamed.Delete("")
	// CRDs come last, and are listed only if a name is still unknown, since listing them can take seconds.
	unknown := blamed.Clone()
	for _, kind := range target.BuiltinKinds() {
		if len(blamed) == 0 || kind.IsMetadataOnly() && len(unknown) == 0 {
			break
		}
		all, _ := e.list(ctx, kind) // The finding names the target in any case.
		for _, t := range all {
			unknown.Delete(t.Names()...)
			if !present.Has(t.UID) && blamed.HasAny(t.Names()...) {
				blocking = append(blocking, t)
			}
		}
	}
	return blocking
}

// explainCertificates adds the status of the Certificate and of its issuer to each refusal for a Certificate's missing or
// expired Secret.
func (e *evaluation) explainCertificates(ctx context.Context) {
	for n, i := range e.Targets {
		source := i.Decision.Resolved.Selection.Source
		if source == nil || source.Info().Annotation != sources.CertificateAnnotation {
			continue
		}
		e.Targets[n].amend(func(refusal *finding.Finding) *finding.Finding {
			return cause.ExplainIssuance(refusal, e.recent.reader.Issuance(ctx, i.Decision.Target.SourceCertificate()), true)
		}, finding.SourceNotFound, finding.CAExpired)
	}
}
