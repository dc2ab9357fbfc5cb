package inspect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// NamesOf returns what an error of the API server may call a target: its entries' names, and its own.
func NamesOf(t *target.Target) []string {
	if !t.Kind.IsBuiltin() {
		return nil
	}
	return append(target.Entries(t.Fields), t.Key.Name)
}

// named returns the targets that have one of the names, and adds an item for each name that none has.
func (l *look) named(targets []*target.Target) (matching []*target.Target) {
	known := sets.New[string]()
	for _, t := range targets {
		if known.Insert(NamesOf(t)...); sets.New(NamesOf(t)...).HasAny(l.Names...) {
			matching = append(matching, t)
		}
	}
	for _, name := range l.Names {
		if known.Has(name) {
			continue
		}
		problem := finding.New(finding.TargetNotFound, "No webhook, APIService or CRD with a conversion webhook is named %s, and no kind is",
			text.Quote(name)).
			WithFix("Check the name and the context")
		if near := nearNames(name, sets.List(known)); len(near) > 0 {
			problem = problem.WithFix("Perhaps you mean %s", text.Printable(text.List(near)))
		}
		l.Items = append(l.Items, Item{Kind: "webhook", Key: types.NamespacedName{Name: name}, State: plan.StateRefused, Finding: problem})
	}
	return matching
}

// nearNames returns the names that contain one, or differ from it by a few characters, the nearest first.
func nearNames(name string, names []string) []string {
	distances := map[string]int{}
	for _, candidate := range names {
		if distance := editDistance(name, candidate); distance <= max(1, len(name)/5) || strings.Contains(candidate, name) {
			distances[candidate] = distance
		}
	}
	return slices.SortedFunc(maps.Keys(distances), func(a, b string) int { return cmp.Or(distances[a]-distances[b], cmp.Compare(a, b)) })
}

// editDistance counts the insertions, deletions and replacements of bytes that turn one text into the other.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal, row[j+1] = row[j+1], min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
