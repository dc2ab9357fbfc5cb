package lease

import (
	"encoding/json"
	"strings"
	"sync"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// These annotations of a lease list fingerprints. They are stored in users' clusters: see docs/rotation.md before changing them.
const (
	revokedAnnotation = sources.AnnotationPrefix + "revoked"
	liftedAnnotation  = sources.AnnotationPrefix + "lifted"
)

type fingerprints = sets.Set[bundle.Fingerprint]

// parseFingerprints skips what is malformed, which could distrust nothing.
func parseFingerprints(items ...string) fingerprints {
	parsed := fingerprints{}
	for _, item := range strings.FieldsFunc(strings.Join(items, ","), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if fingerprint, err := bundle.ParseFingerprint(item); err == nil {
			parsed.Insert(fingerprint)
		}
	}
	return parsed
}

// revokedOn returns what a lease records as revoked, and as lifted. A leader's announcement counts, since
// the leader may be of a release that keeps no record.
func revokedOn(lease metav1.ObjectMeta) (revoked, lifted fingerprints) {
	var said announcement
	_ = json.Unmarshal([]byte(lease.Annotations[announcementAnnotation]), &said) // Without one, there is nothing to add.
	lifted = parseFingerprints(lease.Annotations[liftedAnnotation])
	return parseFingerprints(append(said.Settings.Distrust, lease.Annotations[revokedAnnotation])...).Difference(lifted), lifted
}

// Revocations is a replica's copy of the record on its lease. A revocation leaves it only by being lifted,
// so a lease that is deleted or replaced gets it back.
type Revocations struct {
	logger klog.Logger
	// given are those of the flag, and changed is told of all whenever they change.
	given   fingerprints
	changed func([]bundle.Fingerprint)

	mu  sync.Mutex
	all fingerprints
}

// NewRevocations returns a copy that has only the fingerprints that were given.
func NewRevocations(logger klog.Logger, given []bundle.Fingerprint, changed func([]bundle.Fingerprint)) *Revocations {
	return &Revocations{logger: logger, given: sets.New(given...), changed: changed, all: sets.New(given...)}
}

// read takes up the record on a lease.
func (r *Revocations) read(lease metav1.ObjectMeta) {
	r.mu.Lock()
	defer r.mu.Unlock()
	revoked, lifted := revokedOn(lease)
	all := r.all.Difference(lifted).Union(revoked).Union(r.given)
	if all.Equal(r.all) {
		return
	}
	for _, fingerprint := range sets.List(r.all.Difference(all)) {
		r.logger.Info("A revocation has been lifted, so the certificate may be injected again", "fingerprint", fingerprint)
	}
	if recorded := all.Difference(r.all); len(recorded) > 0 {
		r.logger.Info("Distrusting what the lease records as revoked", "fingerprints", sets.List(recorded))
	}
	r.all = all
	r.changed(sets.List(all))
}

// write puts the record on a lease. What the flag names is revoked, even if it was lifted before.
func (r *Revocations) write(lease *metav1.ObjectMeta) {
	r.read(*lease)
	r.mu.Lock()
	defer r.mu.Unlock()
	_, lifted := revokedOn(*lease)
	if again := lifted.Intersection(r.given); len(again) > 0 {
		r.logger.Error(nil, "A revocation cannot be lifted while --distrust names it", "fingerprints", sets.List(again))
		setFingerprints(lease, liftedAnnotation, lifted.Difference(again))
	}
	setFingerprints(lease, revokedAnnotation, r.all)
}

func setFingerprints(lease *metav1.ObjectMeta, annotation string, all fingerprints) {
	var items []string
	for _, fingerprint := range sets.List(all) {
		items = append(items, string(fingerprint))
	}
	if delete(lease.Annotations, annotation); len(items) > 0 {
		metav1.SetMetaDataAnnotation(lease, annotation, strings.Join(items, ","))
	}
}
