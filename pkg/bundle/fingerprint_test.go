package bundle_test

import (
	"strings"
	"testing"

	"github.com/cainjector/cainjector/pkg/bundle"
)

func TestParseFingerprint(t *testing.T) {
	want := strings.Repeat("0a", 32)
	for text, valid := range map[string]bool{
		want: true, " " + strings.ToUpper(want) + "\n": true, strings.Repeat("0A:", 31) + "0A": true,
		"": false, want[:12]: false, want[:40]: false, want + "0": false, want[:30] + "xy" + want[32:]: false,
	} {
		if got, err := bundle.ParseFingerprint(text); (err == nil) != valid || valid && string(got) != want {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
}
