package lease

import (
	"path"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/pkg/bundle"
)

// Revocations is a replica's copy of the record on its Lease. A revocation leaves the copy only by being lifted,
// so a Lease that is deleted or replaced gets the revocation back.
type Revocations struct {
	logger klog.Logger
	// flagged are the fingerprints in --distrust. changed is called with all the revoked fingerprints whenever that set
	// changes.
	flagged Fingerprints
	changed func([]bundle.Fingerprint)

	mu  sync.Mutex
	all Fingerprints
	// lifted is the Lease's LiftedAnnotation at the latest read.
	lifted Lifted
	// revokedAgain are the fingerprints that were added to --distrust after they had been lifted. It is nil until the first
	// read.
	revokedAgain Fingerprints
}

// NewRevocations returns a record that holds only the fingerprints in --distrust, until the Lease is read.
func NewRevocations(logger klog.Logger, flagged []bundle.Fingerprint, changed func([]bundle.Fingerprint)) *Revocations {
	return &Revocations{logger: logger, flagged: sets.New(flagged...), changed: changed, all: sets.New(flagged...)}
}

// read merges the record on the replica's Lease, and the revocations that the replica inherits from other Leases.
func (r *Revocations) read(lease metav1.ObjectMeta, inherited Fingerprints) {
	r.mu.Lock()
	defer r.mu.Unlock()
	record := recordOn(lease)
	// --distrust overrides a lift only if the lift was on the Lease before this replica started, and the previous replica
	// did not distrust that fingerprint. Any other lift stays on the Lease, and takes effect once no replica has the
	// fingerprint in --distrust.
	if r.revokedAgain == nil {
		r.revokedAgain = r.flagged.Difference(record.Flagged)
	}
	r.revokedAgain = record.Lifted.Among(r.revokedAgain)
	if !slices.Equal(record.Lifted, r.lifted) {
		r.lifted = record.Lifted
		r.logIneffective(path.Join(lease.Namespace, lease.Name))
	}

	all := record.Lifted.RemoveFrom(r.all.Union(inherited)).Union(record.Revoked).Union(r.flagged)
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

// logIneffective logs the lifted items that have no effect on this replica.
func (r *Revocations) logIneffective(lease string) {
	if mistake := r.lifted.Mistake(lease); mistake != "" {
		r.logger.Error(nil, mistake)
	}
	if waiting := r.lifted.Among(r.flagged).Difference(r.revokedAgain); len(waiting) > 0 {
		r.logger.Info("A revocation will be lifted once --distrust no longer names it", "fingerprints", sets.List(waiting))
	}
}

// write sets the annotations of a Lease to the record.
func (r *Revocations) write(lease *metav1.ObjectMeta) {
	r.read(*lease, nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.revokedAgain) > 0 {
		setList(lease, LiftedAnnotation, r.lifted.without(r.revokedAgain))
	}
	setList(lease, revokedAnnotation, FormatFingerprints(r.all))
}

func setList(lease *metav1.ObjectMeta, annotation string, items []string) {
	delete(lease.Annotations, annotation)
	if len(items) > 0 {
		metav1.SetMetaDataAnnotation(lease, annotation, strings.Join(items, ","))
	}
}
