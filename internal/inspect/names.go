package inspect

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// AnyKind is the kind in the status of a bare name that no target has.
const AnyKind = "webhook"

// named returns the targets that have one of the names, and if the targets are complete, adds an item for each name that none has.
func (e *evaluation) named(ctx context.Context, targets []*target.Target, complete bool) (matching []*target.Target) {
	known := sets.New[string]()
	for _, t := range targets {
		if known.Insert(t.Names()...); sets.New(t.Names()...).HasAny(e.config.Names...) {
			matching = append(matching, t)
		}
	}
	for _, name := range e.config.Names {
		if known.Has(name) || !complete {
			continue
		}
		problem := finding.New(finding.NameUnknown, text.Quote(name))
		if near := finding.NearNames(name, sets.List(known)); len(near) > 0 {
			problem = problem.WithFix("Perhaps you mean %s", text.List(near))
		}
		if count := e.countOf(ctx, name); count.Total > 0 {
			problem = finding.New(finding.NameOnlyCounted, text.Quote(name), text.Count(int(count.Total), "call"), count.Failed)
		}
		e.Items = append(e.Items, refusedItem(AnyKind, types.NamespacedName{Name: name}, problem))
	}
	return matching
}

// countOf returns the API server's count for an entry of either kind, or zero if that may not be read.
func (e *evaluation) countOf(ctx context.Context, entry string) probe.Count {
	e.counters.refresh(ctx, e.config.Client, nil)
	counts := e.counters.after.ByWebhook
	if mutating := counts[probe.CountKey{Kind: target.KindMutatingWebhookConfiguration, Name: entry}]; mutating.Total > 0 {
		return mutating
	}
	return counts[probe.CountKey{Kind: target.KindValidatingWebhookConfiguration, Name: entry}]
}
