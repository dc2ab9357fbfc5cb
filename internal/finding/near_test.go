package finding

import (
	"slices"
	"testing"
)

func TestNearNames(t *testing.T) {
	names := []string{"mutate.example.com", "policy", "validate.example.com"}
	for typed, want := range map[string][]string{"valdiate.example.com": names[2:], "example": {names[0], names[2]}, "polcy": {"policy"}, "other": nil} {
		if got := NearNames(typed, names); !slices.Equal(got, want) {
			t.Errorf("%s: got %v", typed, got)
		}
	}
}
