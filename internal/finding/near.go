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

// maxSlip is the edit distance of two swapped characters.
const maxSlip = 2

// Meant returns the first name that typo differs from by at most a slip of the fingers, or "". It is stricter than IsTypo,
// because a long prefix that all the names share would make any two of them seem alike.
func Meant(typo string, names []string) string {
	if i := slices.IndexFunc(names, func(name string) bool { return distance(typo, name) <= maxSlip }); i >= 0 {
		return names[i]
	}
	return ""
}

// IsTypo reports whether name differs from meant by only a few characters.
func IsTypo(name, meant string) bool {
	return name != meant && distance(name, meant) <= max(1, len(name)/5)
}

func distance(a, b string) int {
	return levenshtein.ComputeDistance(strings.ToLower(a), strings.ToLower(b))
}
