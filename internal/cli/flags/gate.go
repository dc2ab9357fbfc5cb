package flags

import (
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cli/command"
)

// Gate is a list such as "*,-secret". The first mention of a name wins, and "*" covers the rest.
type Gate []string

// mention returns what the gate says about a name that it lists explicitly.
func (g Gate) mention(name string) (enabled, mentioned bool) {
	for _, item := range g {
		if mentioned, off := strings.CutPrefix(normalize(item), "-"); mentioned == name {
			return !off, true
		}
	}
	return false, false
}

// Enabled reports whether the gate enables a name.
func (g Gate) Enabled(name string) bool {
	if enabled, mentioned := g.mention(name); mentioned {
		return enabled
	}
	return slices.ContainsFunc(g, func(item string) bool { return normalize(item) == "*" })
}

// Check returns an error for each name in the gate that is not in known.
func (g Gate) Check(flag string, known []string) error {
	var errs []error
	for _, item := range g {
		if name := normalize(item); name != "*" && !slices.Contains(known, strings.TrimPrefix(name, "-")) {
			errs = append(errs, errors.Errorf("--%s: unknown name %q; the names are %s", flag, item, strings.Join(known, ", ")))
		}
	}
	return command.Aggregate(errs...)
}

func normalize(item string) string {
	return strings.ToLower(strings.TrimSpace(item))
}
