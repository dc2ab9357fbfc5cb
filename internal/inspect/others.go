package inspect

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/cluster/targetclient"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/sources"
)

// maxChain bounds the webhooks that are followed from one to the next.
const maxChain = 5

// everyTarget remembers the targets of the built-in kinds, whichever were asked about. It is safe for concurrent use.
type everyTarget struct {
	mu      sync.Mutex
	targets []*target.Target
	err     error
	read    time.Time
}

// allTargets returns nil if any kind cannot be listed.
func (s *Session) allTargets(ctx context.Context) ([]*target.Target, error) {
	all := &s.every
	all.mu.Lock()
	defer all.mu.Unlock()
	if time.Since(all.read) < passingPeriod {
		return all.targets, all.err
	}
	finder := targetclient.Finder{Client: s.config.Client, Managed: s.config.NewResolver().Target, Unmanaged: true}
	all.targets, all.read = []*target.Target{}, time.Now()
	for _, kind := range target.BuiltinKinds() {
		var found []*target.Target
		if found, all.err = finder.List(ctx, kind); all.err != nil {
			all.targets = nil
			break
		}
		all.targets = append(all.targets, found...)
	}
	return all.targets, all.err
}

// verifyChain checks the items' servers, and adds those of each webhook that keeps one of them from having Pods.
// So the first cause is reported, once, on its own target.
func (e *evaluation) verifyChain(ctx context.Context) error {
	for depth := 0; ; depth++ {
		unchecked := slices.Clone(e.items)
		if err := e.verify(ctx); err != nil {
			return err
		}
		blocking := e.blockingTargets(ctx)
		if len(blocking) == 0 || depth == maxChain {
			e.judgeCalls(ctx)
			return nil
		}
		e.items = unchecked
		for _, t := range blocking {
			i, err := e.newItem(ctx, t)
			if err != nil {
				return err
			}
			e.items = append(e.items, i)
		}
	}
}

// blockingTargets returns those that a finding blames, and that have no item yet.
func (e *evaluation) blockingTargets(ctx context.Context) []*target.Target {
	blamed, present := sets.New[string](), sets.New[types.UID]()
	for _, i := range e.items {
		for _, f := range i.findings.Servers {
			blamed.Insert(f.BlockedBy)
		}
		if i.decision.Target != nil {
			present.Insert(i.decision.Target.UID)
		}
	}
	if blamed.Delete("").Len() == 0 {
		return nil
	}
	all, _ := e.allTargets(ctx) // The finding names the webhook in any case.
	return slices.DeleteFunc(
		slices.Clone(all),
		func(t *target.Target) bool { return present.Has(t.UID) || !blamed.HasAny(target.Entries(t.Fields)...) },
	)
}

// explainCertificates adds, to each refusal of a Certificate's missing or expired Secret, what that Certificate and its issuer say.
func (e *evaluation) explainCertificates(ctx context.Context) {
	reader := &workload.Reader{Client: e.config.Client}
	for n, i := range e.items {
		source := i.decision.Resolved.Selection.Source
		if !i.findings.Problem.Is(finding.SourceNotFound, finding.CAExpired) || source == nil ||
			source.Info().Annotation != sources.CertificateAnnotation {
			continue
		}
		namespace, name, _ := strings.Cut(strings.ReplaceAll(i.Reference, " ", ""), "/")
		issuance, _ := e.issuances.Do(i.Reference, func() ([]string, error) {
			return reader.Issuance(ctx, types.NamespacedName{Namespace: namespace, Name: name}), nil
		})
		e.items[n].findings.Problem = i.findings.Problem.WithEvidence(issuance...)
	}
}
