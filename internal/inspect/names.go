package inspect

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// AnyKind is the kind in the status of a bare name that matches no target.
const AnyKind = "webhook"

// named returns the targets that have one of the query's names, or that one of its errors is about. If complete is true, it
// adds a status for each name that no target has. It skips the name of a Service that is only mentioned, since a log may
// mention any Service.
func (e *evaluation) named(ctx context.Context, targets []*target.Target, complete bool) (matching []*target.Target) {
	known, names := sets.New[string](), sets.New(e.config.Names...)
	for _, t := range targets {
		known.Insert(t.Names()...)
		if names.HasAny(t.Names()...) || e.hasErrorAbout(t) {
			matching = append(matching, t)
		}
	}
	for _, given := range e.config.Errors {
		if given.Kind > probe.Mention && given.Name != "" {
			names.Insert(given.Name)
		}
	}
	if len(matching)+len(names) == 0 {
		e.NotChecked = append(e.NotChecked, "The text names no webhook or aggregated API of this cluster, so every target was checked.")
		return targets
	}
	names = names.Difference(known)
	if !complete || len(names) == 0 {
		return matching
	}
	if selector := e.config.Selector; selector != nil && !selector.Empty() { // A target that the selector leaves out may have the name.
		for name := range names {
			problem := finding.New(finding.NameNotSelected, text.Quote(selector.String()), text.Quote(name))
			e.Targets = append(e.Targets, refusedTarget(AnyKind, types.NamespacedName{Name: name}, problem))
		}
		return matching
	}
	counts, _ := probe.ReadCounts(ctx, e.config.Client) // If this fails, the name is reported as unknown.
	for name := range names {
		problem := finding.New(finding.NameUnknown, text.Quote(name))
		if near := finding.NearNames(name, sets.List(known)); len(near) > 0 {
			problem = problem.WithFix("Perhaps you mean %s", text.List(near))
		}
		isFailedAPI := func(given probe.CallError) bool { return given.Kind == probe.APIFailure && given.Name == name }
		if slices.ContainsFunc(e.config.Errors, isFailedAPI) {
			problem = finding.New(finding.APINotRegistered, text.Quote(name))
		}
		for _, kind := range target.AdmissionKinds() {
			if count := counts.ByWebhook[probe.CountKey{Kind: kind.Name(), Name: name}]; count.Total > 0 {
				problem = finding.New(finding.NameOnlyCounted, text.Quote(name), text.Count(int(count.Total), "call"), count.Failed())
			}
		}
		e.Targets = append(e.Targets, refusedTarget(AnyKind, types.NamespacedName{Name: name}, problem))
	}
	return matching
}

func (e *evaluation) hasErrorAbout(t *target.Target) bool {
	return slices.ContainsFunc(e.config.Errors, func(given probe.CallError) bool {
		return slices.ContainsFunc(t.Fields, func(f target.Field) bool { return given.IsAbout(t, f) })
	})
}
