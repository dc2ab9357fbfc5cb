package bundle_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cainjector/cainjector/pkg/bundle"
)

// TestSetProperties compares the set operations with their definitions, for sets of every size that may share their last
// certificates.
func TestSetProperties(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		draw := func(prefix string, most int) (drawn bundle.Set) {
			for _, i := range random.Perm(40)[:random.IntN(most)] {
				drawn = append(drawn, bundle.Certificate{Fingerprint: bundle.Fingerprint(fmt.Sprint(prefix, i)), DER: make([]byte, i*12+len(prefix))})
			}
			return drawn
		}
		ending := draw("end", 3)
		a, b := append(draw("c", 40), ending...), append(draw("c", 40), ending...)
		if got, want := a.Without(b), slices.DeleteFunc(slices.Clone(a), b.Has); !got.Equal(want) {
			t.Errorf("seed %d: got %s, want %s", seed, names(got), names(want))
		}
		if a.PEMSize() != len(a.PEM()) {
			t.Errorf("seed %d: PEMSize is %d, and the PEM has %d bytes", seed, a.PEMSize(), len(a.PEM()))
		}
	}
}
