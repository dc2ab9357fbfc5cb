package plan

import (
	"maps"
	"testing"
	"time"

	"github.com/cainjector/cainjector/pkg/bundle"
)

// TestStoredRetirements pins a format that is stored in users' clusters.
func TestStoredRetirements(t *testing.T) {
	const stored = `{"0a1b":"2030-01-02T03:04:05.678Z","ffff":"2031-01-01T00:00:00Z"}`
	want := bundle.Retirements{"0a1b": time.Date(2030, 1, 2, 3, 4, 5, 678e6, time.UTC), "ffff": time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC)}
	if got := decodeRetirements(stored); !maps.EqualFunc(got, want, time.Time.Equal) {
		t.Errorf("decoded %v", got)
	}
	if got := encodeRetirements(want); got != stored {
		t.Errorf("encoded %s", got)
	}
	for _, damaged := range []string{"", "[]", stored[:40], `{"0a1b":null}`, `{"0a1b":"yesterday"}`} {
		if got := decodeRetirements(damaged); len(got) > 0 {
			t.Errorf("%s gives %v, which could remove a certificate early", damaged, got)
		}
	}
}

func FuzzRetirements(f *testing.F) {
	f.Add(`{"a":"2030-01-02T03:04:05+01:00"}`)
	f.Fuzz(func(t *testing.T, value string) {
		if once := encodeRetirements(decodeRetirements(value)); len(encodeRetirements(decodeRetirements(once))) > len(once) {
			t.Errorf("%s grows when it is read and written", once)
		}
	})
}
