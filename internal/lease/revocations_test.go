package lease

import (
	"strings"
	"testing"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/pkg/bundle"
)

func TestTheRecordOfRevocations(t *testing.T) {
	a, b := strings.Repeat("a", 64), strings.Repeat("b", 64)
	type annotations = map[string]string
	flagging := func(item string) string { return `{"holder":"x","settings":{"distrust":["` + item + `"]}}` }
	for name, c := range map[string]struct {
		flag, inherited string
		// seen is on the Lease when the replica first reads it. then is on the Lease that the replica writes.
		seen, then          annotations
		revoked, liftedLeft string
	}{
		"the flag is recorded":              {flag: a, revoked: a},
		"the record outlives the flag":      {flag: b, then: annotations{revokedAnnotation: a}, revoked: a + "," + b},
		"an earlier release's announcement": {then: annotations{announcementAnnotation: flagging(strings.ToUpper(a))}, revoked: a},
		"a lease that has lost it":          {seen: annotations{revokedAnnotation: a}, revoked: a},
		"a damaged item costs no other":     {then: annotations{revokedAnnotation: "oops, " + a}, revoked: a},
		"another lease's is inherited":      {inherited: a, revoked: a},
		"unless it is lifted on this one":   {inherited: a, seen: annotations{LiftedAnnotation: a}},

		"one is lifted":             {seen: annotations{revokedAnnotation: a + "," + b}, then: annotations{revokedAnnotation: a + "," + b, LiftedAnnotation: a}, revoked: b, liftedLeft: a},
		"by twelve digits":          {then: annotations{revokedAnnotation: a + "," + b, LiftedAnnotation: a[:12]}, revoked: b, liftedLeft: a[:12]},
		"as openssl prints it":      {then: annotations{revokedAnnotation: a, LiftedAnnotation: "sha256 Fingerprint=AA:" + a[2:]}, liftedLeft: "sha256 Fingerprint=AA:" + a[2:]},
		"but not by eleven or none": {then: annotations{revokedAnnotation: a, LiftedAnnotation: a[:11] + ",:"}, revoked: a, liftedLeft: a[:11] + ",:"},

		"a lift waits for a leader that has the flag": {flag: a, then: annotations{LiftedAnnotation: a}, revoked: a, liftedLeft: a},
		"and for one that restarts with it": {flag: a, revoked: a, liftedLeft: a,
			seen: annotations{LiftedAnnotation: a, announcementAnnotation: flagging(a)}, then: annotations{LiftedAnnotation: a, announcementAnnotation: flagging(a)}},
		"a flag that is newer than the lift ends the lift": {flag: a, revoked: a, liftedLeft: b,
			seen: annotations{LiftedAnnotation: a[:12] + "," + b}, then: annotations{LiftedAnnotation: a[:12] + "," + b}},
	} {
		distrusted := sets.List(ParseFingerprints(c.flag))
		r := NewRevocations(logr.Discard(), distrusted, func(all []bundle.Fingerprint) { distrusted = all })
		r.read(metav1.ObjectMeta{Annotations: c.seen}, ParseFingerprints(c.inherited))
		lease := metav1.ObjectMeta{Annotations: c.then}
		r.write(&lease)
		if lease.Annotations[revokedAnnotation] != c.revoked || lease.Annotations[LiftedAnnotation] != c.liftedLeft ||
			strings.Join(FormatFingerprints(sets.New(distrusted...)), ",") != c.revoked {
			t.Errorf("%s: %v is distrusted, and the lease has %v", name, distrusted, lease.Annotations)
		}
	}
}
