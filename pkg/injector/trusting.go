package injector

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/reason"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// Revoked names the certificates that a Query looks for. The zero value names none.
type Revoked struct {
	Fingerprints []bundle.Fingerprint
	// Certificates match themselves, and any other certificate for the same public key.
	Certificates bundle.Set
}

func (r Revoked) empty() bool {
	return len(r.Fingerprints)+len(r.Certificates) == 0
}

// revokedMatcher remembers its answers, since the same certificates are in many targets.
type revokedMatcher struct {
	keys    sets.Set[string]
	matches map[bundle.Fingerprint]bool
}

func newRevokedMatcher(r Revoked) revokedMatcher {
	m := revokedMatcher{keys: sets.New[string](), matches: map[bundle.Fingerprint]bool{}}
	for _, fingerprint := range r.Fingerprints {
		m.matches[fingerprint] = true
	}
	for _, c := range r.Certificates {
		m.matches[c.Fingerprint] = true
		m.keys.Insert(string(c.PublicKey()))
	}
	m.keys.Delete("")
	return m
}

// heldBy returns the revoked certificates in any of a target's fields.
func (m revokedMatcher) heldBy(t *target.Target) (held bundle.Set) {
	for _, c := range t.Certificates() {
		match, known := m.matches[c.Fingerprint]
		if !known {
			match = len(m.keys) > 0 && m.keys.Has(string(c.PublicKey()))
			m.matches[c.Fingerprint] = match
		}
		if match {
			held = append(held, c)
		}
	}
	return held
}

// stillTrusted says why a target holds a certificate, and what removes it.
func stillTrusted(s Status, c bundle.Certificate) *reason.Finding {
	is := func(other CertificateStatus) bool { return other.Fingerprint == c.Fingerprint }
	explain := func(why, fix string) *reason.Finding {
		return reason.Findingf(reason.StillTrusted, "It holds %s, %s", bundle.Set{c}.Describe(), why).WithFix("%s", fix)
	}
	distrust := fmt.Sprintf("Add %s to --distrust, or to the annotation %s", c.Fingerprint, DistrustAnnotation)
	switch {
	case s.State == StateUnmanaged:
		return explain("and has no annotation, so the injector leaves it alone",
			"Change the bundle where it comes from, or annotate the target with a source and distrust the CA")
	case slices.ContainsFunc(s.Drop, is):
		return explain("and the write that removes it is due",
			"If this lasts, check that the injector runs with the same settings, and read the target's Events")
	case s.State == StateUnknown:
		return explain("and you may not read its source", distrust)
	case s.State == StateRefused && s.Problem.Reason == reason.CADistrusted:
		return explain("and no other CA to put in its place", s.Problem.Fix)
	case s.State == StateRefused:
		return explain(fmt.Sprintf("and is refused with %s", s.Problem.Reason), distrust+"; if it is all that a field holds, end the refusal too")
	case s.Certificates[slices.IndexFunc(s.Certificates, is)].Retired:
		return explain(fmt.Sprintf("which is retired, under the retention %s", s.Retention), distrust)
	}
	return explain("because its source still does", "Reissue what the source holds from a new CA. "+distrust)
}
