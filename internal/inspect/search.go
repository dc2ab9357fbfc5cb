package inspect

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// search works out which certificates amount to trusting the revoked certificates. Each certificate that it sees may add to
// that set.
type search struct {
	given []bundle.Fingerprint
	// revoked are the revoked certificates that have been seen. keys has the fingerprints of their public keys, and the
	// fingerprints that were given.
	revoked bundle.Set
	keys    sets.Set[bundle.Fingerprint]
	// issuers maps the key of each CA above a revoked certificate to that revoked certificate.
	issuers map[bundle.Fingerprint]bundle.Certificate
	// missingIssuers are the names of the issuers that were not found anywhere. A trusted root could be above such an issuer.
	missingIssuers []string
	// seen has every certificate that has been seen, by its subject.
	seen map[string]bundle.Set

	// holders are the objects that have been seen to hold a revoked certificate. quietSince is the time since which no
	// object has been seen to hold such a certificate.
	holders    sets.Set[types.UID]
	quietSince time.Time
}

func newSearch(fingerprints []bundle.Fingerprint, certificates bundle.Set) *search {
	s := &search{
		given: fingerprints, keys: sets.New(fingerprints...), holders: sets.New[types.UID](),
		issuers: map[bundle.Fingerprint]bundle.Certificate{}, seen: map[string]bundle.Set{},
	}
	for _, c := range certificates {
		c.KeyFingerprint = bundle.FingerprintOf(c.PublicKey()) // A caller need not have filled it in.
		s.revoked = append(s.revoked, c)
		s.keys.Insert(c.KeyFingerprint)
	}
	return s
}

// trustedBy returns every certificate that a target's consumers may trust. The consumers of a declared kind may read PEM more
// leniently than Go does.
func trustedBy(t *target.Target) bundle.Set {
	all := t.Certificates()
	for _, f := range t.Fields {
		if len(f.Lenient) > 0 && !t.Kind.IsBuiltin() {
			all = all.Union(f.Lenient)
		}
	}
	return all
}

func (s *search) addCertificates(certificates bundle.Set) {
	for _, c := range certificates {
		if !s.seen[c.Subject].Has(c) {
			s.seen[c.Subject] = append(s.seen[c.Subject], c)
		}
	}
}

// learn finds, among the certificates that have been seen, the other certificates for the revoked keys, and the CAs above
// those certificates.
func (s *search) learn(now time.Time) {
	all := slices.Concat(slices.Collect(maps.Values(s.seen))...)
	for _, c := range all {
		if slices.Contains(s.given, c.Fingerprint) {
			s.keys.Insert(c.KeyFingerprint)
		}
	}
	s.revoked = s.revoked.Union(slices.DeleteFunc(all, func(c bundle.Certificate) bool { return !s.keys.Has(c.KeyFingerprint) }))
	s.addCertificates(s.revoked)
	s.missingIssuers = nil
	for _, c := range s.revoked.Unexpired(now) {
		s.recordIssuers(c, c, sets.New[bundle.Fingerprint]())
	}
}

// recordIssuers records the issuers above c, which is the revoked certificate or a CA above it.
func (s *search) recordIssuers(c, revoked bundle.Certificate, visited sets.Set[bundle.Fingerprint]) {
	child := verify.ParseChain(bundle.Set{c})
	if visited.Has(c.Fingerprint) || child == nil || bytes.Equal(child[0].RawIssuer, child[0].RawSubject) &&
		verify.Signed(child[0], child[0]) {
		return
	}
	visited.Insert(c.Fingerprint)
	issuer, found := child[0].Issuer.String(), false
	for _, candidate := range s.seen[issuer] {
		if parent := verify.ParseChain(bundle.Set{candidate}); parent != nil && verify.Signed(parent[0], child[0]) {
			s.issuers[candidate.KeyFingerprint], found = revoked, true
			s.recordIssuers(candidate, revoked, visited)
		}
	}
	if !found && !slices.Contains(s.missingIssuers, issuer) {
		s.missingIssuers = append(s.missingIssuers, issuer)
	}
}

// heldBy returns the certificates through which a target trusts a revoked certificate.
func (s *search) heldBy(t *target.Target) (found bundle.Set) {
	for _, c := range trustedBy(t) {
		if _, above := s.issuers[c.KeyFingerprint]; above || s.keys.Has(c.KeyFingerprint) {
			found = append(found, c)
		}
	}
	return found
}

// revokedKeys returns the revoked keys and the keys of the CAs above them. No server may depend on any of these keys.
func (s *search) revokedKeys() sets.Set[bundle.Fingerprint] {
	return s.keys.Union(sets.KeySet(s.issuers))
}

// toDistrust returns the fingerprints of the revoked keys. It adds the fingerprints of their certificates, since an older
// daemon understands only those.
func (s *search) toDistrust() []bundle.Fingerprint {
	all := s.keys.Clone()
	for _, c := range s.revoked {
		all.Insert(c.Fingerprint)
	}
	return sets.List(all)
}

// blindSpots has a sentence on each thing that the search could not cover.
func (s *search) blindSpots() (sentences []string) {
	for _, given := range s.given {
		if !slices.ContainsFunc(s.revoked, func(c bundle.Certificate) bool { return c.Fingerprint == given || c.KeyFingerprint == given }) {
			sentences = append(sentences,
				fmt.Sprintf("No certificate %.12s was seen, so its key and its issuer are unknown. "+
					"Give the certificate as a file to also search for other certificates with its key, and for its root.", given))
		}
	}
	return sentences
}
