package target

import (
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/cainjector/cainjector/internal/text"
)

// Exclusions name the targets that are left out of audits and checks of servers.
type Exclusions []exclusion

// exclusion names a kind and an object. Both names may be patterns, as path.Match reads them.
type exclusion struct{ kind, name string }

// ParseExclusions reads items of the form KIND/NAME.
func ParseExclusions(items []string) (parsed Exclusions, _ error) {
	var errs []error
	for _, item := range items {
		kind, name, _ := strings.Cut(strings.TrimSpace(item), "/")
		e := exclusion{kind: strings.ToLower(kind), name: name}
		if _, err := path.Match(name, ""); err != nil || name == "" || strings.Contains(name, "/") {
			errs = append(errs, errors.Errorf("%s is not KIND/NAME, where either may be a pattern such as *-policy", text.Quote(item)))
		} else if !slices.ContainsFunc(BuiltinKinds(), e.coversKind) {
			errs = append(errs, errors.Errorf("%s names no kind that has servers: mwc, vwc, apiservice or crd", text.Quote(item)))
		}
		parsed = append(parsed, e)
	}
	return parsed, utilerrors.NewAggregate(errs)
}

func (e exclusion) coversKind(kind *Kind) bool {
	return kind.IsBuiltin() && (matches(e.kind, kind.name) || kind.HasName(e.kind))
}

// Has reports whether a target is excluded.
func (all Exclusions) Has(kind *Kind, name string) bool {
	return slices.ContainsFunc(all, func(e exclusion) bool { return matches(e.name, name) && e.coversKind(kind) })
}
