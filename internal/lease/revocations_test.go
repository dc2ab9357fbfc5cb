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
	for name, c := range map[string]struct {
		flag       string
		seen, then annotations
		want       string
	}{
		"the flag is recorded":              {flag: a, want: a},
		"the record outlives the flag":      {flag: b, then: annotations{revokedAnnotation: a}, want: a + "," + b},
		"an earlier release's announcement": {then: annotations{announcementAnnotation: `{"holder":"x","settings":{"distrust":["` + strings.ToUpper(a) + `"]}}`}, want: a},
		"a lease that has lost it":          {seen: annotations{revokedAnnotation: a}, want: a},
		"a damaged item costs no other":     {then: annotations{revokedAnnotation: "oops, " + a}, want: a},
		"one is lifted":                     {seen: annotations{revokedAnnotation: a + "," + b}, then: annotations{revokedAnnotation: a + "," + b, liftedAnnotation: a}, want: b},
		"but not while the flag names it":   {flag: a, then: annotations{liftedAnnotation: a}, want: a},
	} {
		distrusted := sets.List(parseFingerprints(c.flag))
		r := NewRevocations(logr.Discard(), distrusted, func(all []bundle.Fingerprint) { distrusted = all })
		r.read(metav1.ObjectMeta{Annotations: c.seen})
		lease := metav1.ObjectMeta{Annotations: c.then}
		r.write(&lease)
		if next, _ := revokedOn(lease); lease.Annotations[revokedAnnotation] != c.want || !sets.New(distrusted...).Equal(parseFingerprints(c.want)) || !next.Equal(parseFingerprints(c.want)) {
			t.Errorf("%s: %v is distrusted, and the lease has %v", name, distrusted, lease.Annotations)
		}
	}
}
