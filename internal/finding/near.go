package finding

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// NearNames returns the names that contain name, or differ from name by a few characters.
func NearNames(name string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(other string) bool { return !strings.Contains(other, name) && !IsTypo(name, other) })
}

// IsTypo reports whether name differs from meant by only a few characters.
func IsTypo(name, meant string) bool {
	return name != meant && levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(meant)) <= max(1, len(name)/5)
}
