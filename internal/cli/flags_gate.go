package cli

import (
	"slices"
	"strings"

	"github.com/pkg/errors"
)

// gate is a list such as "*,-secret". The first mention of a name wins, and "*" covers the rest.
type gate []string

// mention returns what the gate says of a name in particular.
func (g gate) mention(name string) (enabled, mentioned bool) {
	for _, item := range g {
		if mentioned, off := strings.CutPrefix(normal(item), "-"); mentioned == name {
			return !off, true
		}
	}
	return false, false
}

func (g gate) enabled(name string) bool {
	if enabled, mentioned := g.mention(name); mentioned {
		return enabled
	}
	return slices.ContainsFunc(g, func(item string) bool { return normal(item) == "*" })
}

// check reports each name that is not known.
func (g gate) check(flag string, known []string) error {
	var errs []error
	for _, item := range g {
		if name := normal(item); name != "*" && !slices.Contains(known, strings.TrimPrefix(name, "-")) {
			errs = append(errs, errors.Errorf("--%s: unknown name %q; the names are %s", flag, item, strings.Join(known, ", ")))
		}
	}
	return aggregate(errs...)
}

func normal(item string) string {
	return strings.ToLower(strings.TrimSpace(item))
}
