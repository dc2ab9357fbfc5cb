package inspect

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// AnyKind is the kind in the status of a bare name that no target has.
const AnyKind = "webhook"

// named returns the targets that have one of the names, and if the targets are complete, adds an item for each name that none has.
func (e *evaluation) named(targets []*target.Target, complete bool) (matching []*target.Target) {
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
		problem := finding.New(finding.TargetNotFound, "No webhook, APIService or CRD with a conversion webhook is named %s or calls it, and no kind is so named",
			text.Quote(name)).
			WithFix("Check the name and the context")
		if near := nearNames(name, sets.List(known)); len(near) > 0 {
			problem = problem.WithFix("Perhaps you mean %s", text.List(near))
		}
		e.items = append(e.items, refusedItem(AnyKind, types.NamespacedName{Name: name}, problem))
	}
	return matching
}

// nearNames returns the names that contain one, or differ from it by a few characters. It asks cobra, which does so for commands.
func nearNames(name string, names []string) []string {
	parent := &cobra.Command{SuggestionsMinimumDistance: max(1, len(name)/5)}
	for _, candidate := range names {
		child := &cobra.Command{Use: candidate, Run: func(*cobra.Command, []string) {}}
		if strings.Contains(candidate, name) {
			child.SuggestFor = []string{name}
		}
		parent.AddCommand(child)
	}
	return slices.Compact(parent.SuggestionsFor(name))
}
