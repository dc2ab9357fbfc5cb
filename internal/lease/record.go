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

// These annotations of a Lease list fingerprints. They are stored in users' clusters: see docs/rotation.md before changing them.
const (
	revokedAnnotation = sources.AnnotationPrefix + "revoked"
	// LiftedAnnotation is written by a person, to end revocations.
	LiftedAnnotation = sources.AnnotationPrefix + "lifted"
)

// Fingerprints is a set of them.
type Fingerprints = sets.Set[bundle.Fingerprint]

// Record is what a Lease says of revocations.
type Record struct {
	// Revoked are the fingerprints that have been revoked and not lifted.
	Revoked Fingerprints
	// Flagged are those that were in --distrust of the replica which last wrote the Lease, lifted or not.
	Flagged Fingerprints
	Lifted  Lifted
}

// recordOn counts what is flagged as revoked, since the replica may be of a release that writes no revokedAnnotation.
func recordOn(lease metav1.ObjectMeta) Record {
	said, _ := announcementOn(lease)
	r := Record{Flagged: ParseFingerprints(said.Settings.Distrust...), Lifted: parseLifted(lease.Annotations[LiftedAnnotation])}
	r.Revoked = r.Lifted.RemoveFrom(r.Flagged.Union(ParseFingerprints(text.SplitFingerprints(lease.Annotations[revokedAnnotation])...)))
	return r
}

// ParseFingerprints skips an item that is malformed, since that item could distrust nothing.
func ParseFingerprints(items ...string) Fingerprints {
	parsed := Fingerprints{}
	for _, item := range items {
		if fingerprint, err := bundle.ParseFingerprint(item); err == nil {
			parsed.Insert(fingerprint)
		}
	}
	return parsed
}

// FormatFingerprints returns the fingerprints in order.
func FormatFingerprints(fingerprints Fingerprints) (items []string) {
	for _, fingerprint := range sets.List(fingerprints) {
		items = append(items, string(fingerprint))
	}
	return items
}

// Lifted has the items of LiftedAnnotation. Each is a fingerprint, or as many of its first digits as the commands print.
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

// Mistake returns a sentence on the items that can lift nothing, or "". It quotes none of them, since they could be anything.
func (l Lifted) Mistake(lease string) string {
	malformed := len(l) - len(l.WellFormed())
	if malformed == 0 {
		return ""
	}
	return fmt.Sprintf("%s on Lease %s has %s with no effect: give a whole SHA-256 fingerprint, or its first twelve digits",
		LiftedAnnotation, lease, text.Count(malformed, "item"))
}

// without returns the items that lift none of some fingerprints.
func (l Lifted) without(revoked Fingerprints) Lifted {
	return slices.DeleteFunc(slices.Clone(l), func(item string) bool { return Lifted{item}.Among(revoked).Len() > 0 })
}

func lifts(item string, fingerprint bundle.Fingerprint) bool {
	return strings.HasPrefix(string(fingerprint), item) && liftedItem.MatchString(item)
}
