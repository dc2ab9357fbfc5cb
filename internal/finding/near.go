package finding

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// NearNames returns the names that contain one, or differ from it by a few characters.
func NearNames(name string, names []string) []string {
	return slices.DeleteFunc(
		slices.Clone(names),
		func(candidate string) bool { return !strings.Contains(candidate, name) && !IsTypo(name, candidate) },
	)
}

// IsTypo reports whether a name differs from another by a few characters. It asks cobra, which does so for commands.
func IsTypo(name, meant string) bool {
	limit := max(1, len(name)/5)
	if name == meant || len(meant) > len(name)+limit { // cobra also suggests whatever begins with the name.
		return false
	}
	parent := &cobra.Command{SuggestionsMinimumDistance: limit}
	parent.AddCommand(&cobra.Command{Use: meant, Run: func(*cobra.Command, []string) {}})
	return len(parent.SuggestionsFor(name)) > 0
}
