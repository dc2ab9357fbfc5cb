package lease

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// These annotations of a Lease list fingerprints. They are stored in users' clusters: see docs/revocation.md before changing them.
const (
	revokedAnnotation = sources.AnnotationPrefix + "revoked"
	// LiftedAnnotation is written by a person, to end revocations.
	LiftedAnnotation = sources.AnnotationPrefix + "lifted"
)

// Fingerprints is a set of fingerprints.
type Fingerprints = sets.Set[bundle.Fingerprint]

// Record is the revocations that a Lease records.
type Record struct {
	// Revoked are the fingerprints that have been revoked and not lifted.
	Revoked Fingerprints
	// Flagged are the fingerprints in --distrust of the replica that last wrote the Lease, whether or not they are lifted.
	Flagged Fingerprints
	Lifted  Lifted
}

// recordOn reads the revocations on a Lease. The fingerprints in the announced --distrust count as revoked too, since an
// older version of the daemon does not write revokedAnnotation.
func recordOn(lease metav1.ObjectMeta) Record {
	said, _ := announcementOn(lease)
	return newRecord(lease, said)
}

// newRecord is recordOn for a caller that has already decoded the Lease's announcement.
func newRecord(lease metav1.ObjectMeta, said announcement) Record {
	r := Record{Flagged: ParseFingerprints(said.Settings.Distrust...), Lifted: parseLifted(lease.Annotations[LiftedAnnotation])}
	r.Revoked = r.Lifted.RemoveFrom(r.Flagged.Union(ParseFingerprints(text.SplitFingerprints(lease.Annotations[revokedAnnotation])...)))
	return r
}

// ParseFingerprints returns the set of the well-formed items. It skips a malformed item, which could match no certificate.
func ParseFingerprints(items ...string) Fingerprints {
	parsed := Fingerprints{}
	for _, item := range items {
		if fingerprint, err := bundle.ParseFingerprint(item); err == nil {
			parsed.Insert(fingerprint)
		}
	}
	return parsed
}

// FormatFingerprints returns the fingerprints as sorted strings.
func FormatFingerprints(fingerprints Fingerprints) (items []string) {
	for _, fingerprint := range sets.List(fingerprints) {
		items = append(items, string(fingerprint))
	}
	return items
}

// Lifted has the items of LiftedAnnotation. Each item is a fingerprint, or at least the first twelve digits, which the
// commands print.
type Lifted []string

var liftedItem = regexp.MustCompile(`^[0-9a-f]{12,64}$`)

func parseLifted(list string) Lifted {
	return text.SplitFingerprints(strings.ToLower(strings.ReplaceAll(list, ":", "")))
}

// RemoveFrom returns the fingerprints that are not lifted.
func (l Lifted) RemoveFrom(revoked Fingerprints) Fingerprints {
	rest := Fingerprints{}
	for fingerprint := range revoked {
		if !slices.ContainsFunc(l, func(item string) bool { return lifts(item, fingerprint) }) {
			rest.Insert(fingerprint)
		}
	}
	return rest
}

// Among returns the fingerprints that are lifted.
func (l Lifted) Among(revoked Fingerprints) Fingerprints {
	return revoked.Difference(l.RemoveFrom(revoked))
}

// WellFormed returns the items that can lift a revocation.
func (l Lifted) WellFormed() []string {
	return slices.DeleteFunc(slices.Clone(l), func(item string) bool { return !liftedItem.MatchString(item) })
}

// Mistake returns a sentence that counts the malformed items, or "" if there are none. It does not quote the items, since
// they could hold anything.
func (l Lifted) Mistake(lease string) string {
	malformed := len(l) - len(l.WellFormed())
	if malformed == 0 {
		return ""
	}
	return fmt.Sprintf("%s on Lease %s has %s with no effect: give a whole SHA-256 fingerprint, or its first twelve digits",
		LiftedAnnotation, lease, text.Count(malformed, "item"))
}

// without returns the items that lift none of the given fingerprints.
func (l Lifted) without(revoked Fingerprints) Lifted {
	return slices.DeleteFunc(slices.Clone(l), func(item string) bool { return Lifted{item}.Among(revoked).Len() > 0 })
}

func lifts(item string, fingerprint bundle.Fingerprint) bool {
	return strings.HasPrefix(string(fingerprint), item) && liftedItem.MatchString(item)
}
