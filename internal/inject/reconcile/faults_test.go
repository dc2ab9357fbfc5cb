package reconcile

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/test/pki"
)

// overlapping returns a harness whose target retains a and has b as its CA.
func overlapping(t *testing.T) (h *harness, a, b *pki.Pair) {
	t.Helper()
	a, b = newCA("a"), newCA("b")
	h = newHarness(t, resolve.Config{}, a)
	h.run(time.Minute)
	h.store(b.PEM())
	h.run(time.Minute)
	h.expectBundle(a, b)
	return h, a, b
}

// recreate deletes the target, and after a pause creates it again from its manifest.
func (h *harness) recreate(pause time.Duration, meanwhile func()) {
	manifest := h.object
	h.object, h.next = nil, h.clock.Now()
	h.run(pause)
	meanwhile()
	h.object, manifest.UID = manifest, manifest.UID+"+"
	h.setBundle("")
	h.run(0)
}

func TestARecreatedTargetInheritsOnlyAnOverlapThatStillStands(t *testing.T) {
	h, a, b := overlapping(t)
	h.recreate(time.Minute, func() {})
	h.expectBundle(a, b)
	h.recreate(recreationWindow, func() {})
	h.expectBundle(b)

	h, _, _ = overlapping(t)
	c := newCA("c")
	h.recreate(time.Minute, func() { h.store(c.PEM()) })
	h.expectBundle(c)
}

func TestAWithdrawnCANeverComesBack(t *testing.T) {
	h, _, b := overlapping(t)
	h.update(func() { h.object.Annotations[resolve.RetainAnnotation] = "0s" })
	h.run(time.Minute)
	h.update(func() { delete(h.object.Annotations, resolve.RetainAnnotation) })
	h.setBundle("")
	h.run(time.Minute)
	h.expectBundle(b)
}

func TestTrustIsAddedOnlyFromACurrentSource(t *testing.T) {
	h, _, b := overlapping(t)
	if h.live.reads != 0 {
		t.Errorf("an injection and a rotation took %d live reads", h.live.reads)
	}

	// The watch stalls, and misses that b is replaced and withdrawn.
	c := newCA("c")
	h.live.pem, h.live.err = c.PEM(), errors.New("timeout")
	h.setBundleAs("kubectl-patch", c.PEM())
	h.run(time.Minute)
	h.expectBundle(c)
	h.expectState(plan.StateOutOfDate, finding.SourceUnavailable)
	h.live.err = nil
	h.run(time.Minute)
	h.expectBundle(c)

	h.store(b.PEM())
	h.run(0)
	h.expectBundle(c, b)
}

func TestNothingIsWrittenOnceTheLeaseHasLapsed(t *testing.T) {
	h := newHarness(t, resolve.Config{}, newCA("a"))
	h.leaseLapsed = true
	h.run(time.Minute)
	expectTimes(t, "patches", h.patches, nil)
}

func TestAnUnconfirmedWithdrawalIsNotInjected(t *testing.T) {
	a, b := newCA("a"), newCA("b")
	h := newHarness(t, resolve.Config{Retention: bundle.RetainFor(0)}, a)
	h.run(time.Minute)
	h.live.err = errors.New("timeout")
	h.store(b.PEM())
	h.run(time.Minute)
	h.expectBundle(a, b)
	h.expectState(plan.StateOutOfDate, finding.SourceUnavailable)
}

func TestASourceThatFailsLaterIsReportedOnceThatLasts(t *testing.T) {
	h, _, _ := overlapping(t)
	h.watched.err, h.next = errors.New("timeout"), h.clock.Now()
	h.run(reportAfter - time.Millisecond)
	h.expectState(plan.StateInjected, "")
	h.run(5 * time.Second)
	h.expectState(plan.StatePending, finding.SourceUnavailable)
	if h.summary().caExpiry.IsZero() {
		t.Error("the CA's expiry is forgotten, which would end its alert")
	}
}

func TestAForbiddenPatchKeepsItsReasonAndItsPace(t *testing.T) {
	h := newHarness(t, resolve.Config{}, newCA("a"))
	h.fail = apierrors.NewForbidden(schema.GroupResource{}, "target", errors.New("no"))
	h.run(kube.ForbiddenGrace)
	for range 100 {
		h.run(time.Second)
		h.expectState(plan.StateOutOfDate, finding.WriteRejected)
	}
	expectTimes(t, "patches", h.patches, seconds(0, 3, 33, 63, 93))
}

func TestAStaleCacheIsListedAgain(t *testing.T) {
	for name, stall := range map[string]func(*harness){
		"after conflicts": func(h *harness) {
			h.fail = apierrors.NewConflict(schema.GroupResource{}, "target", errors.New("modified"))
		},
		"after a write that it never sees": func(h *harness) {
			before := h.object
			h.afterPatch = func() { h.object, h.seen = before, time.Time{} }
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, resolve.Config{}, newCA("a"))
			stall(h)
			h.run(30 * time.Second)
			if len(h.relists) == 0 || h.relists[0] < cacheTimeout {
				t.Errorf("lists at %v", h.relists)
			}
		})
	}
}

func TestEvictionIsAnnounced(t *testing.T) {
	for _, suffix := range []string{"", "-----BEGIN CERTIFICATE-----\ncut short"} {
		h := newHarness(t, resolve.Config{}, newCA("oldest"))
		for i := range bundle.MaxRetired + 1 {
			h.run(time.Minute)
			h.store(newCA(strconv.Itoa(i)).PEM() + suffix)
		}
		h.run(0)
		warnings := slices.DeleteFunc(h.events, func(e sentEvent) bool { return e.reason != string(finding.RetiredCALimit) })
		if len(warnings) != 1 || !strings.Contains(warnings[0].message, "CN=oldest") {
			t.Errorf("with the suffix %q, the warnings are %v", suffix, warnings)
		}
	}
}

func TestDistrustWaitsForNothing(t *testing.T) {
	distrusting := func() (h *harness, leaked string, b *pki.Pair) {
		h, a, b := overlapping(t)
		h.update(func() { h.object.Annotations[resolve.DistrustAnnotation] = strings.ToUpper(a.Fingerprint()) })
		return h, a.PEM(), b
	}

	h, _, b := distrusting()
	h.watched.err = errors.New("timeout")
	h.run(0)
	h.expectBundle(b)

	h, _, b = distrusting()
	h.live.err = errors.New("timeout")
	h.run(0)
	h.expectBundle(b)

	h, leaked, _ := distrusting()
	h.afterPatch, h.patches = func() { h.setBundle(leaked) }, nil
	h.run(time.Minute)
	if len(h.patches) < 60 || len(h.patches) > 70 {
		t.Errorf("against a writer that restores it, a minute took %d patches", len(h.patches))
	}
}

func TestAWriteThatIsTooLargeRestsUntilSomethingChanges(t *testing.T) {
	h := newHarness(t, resolve.Config{}, newCA("a"))
	h.fail = apierrors.NewInternalError(errors.New("etcdserver: request is too large"))
	h.run(2 * time.Hour)
	h.expectState(plan.StateRefused, finding.BundleTooLarge)
	h.update(func() {})
	h.run(time.Hour)
	h.store(newCA("b").PEM())
	h.run(time.Hour)
	expectTimes(t, "patches", h.patches, seconds(0, 2*3600, 3*3600))
}

func TestWithoutALeaderACAIsOnlyAdded(t *testing.T) {
	first, second := newCA("first"), newCA("second")
	h := newHarness(t, resolve.Config{Retention: bundle.RetainFor(0)}, first)
	h.run(time.Second)
	h.leaseLapsed = true
	h.store(second.PEM())
	h.run(time.Minute)
	h.expectBundle(first)

	h.addGate.Begin(t.Context(), func() bool { return true })
	h.store(second.PEM())
	h.run(time.Hour)
	h.expectBundle(first, second)

	h.leaseLapsed = false
	h.store(second.PEM())
	h.run(time.Second)
	h.expectBundle(second)
}

func TestWithoutALeaderADistrustedCALeavesAndWarningsAreReported(t *testing.T) {
	leaked, next := newCA("leaked"), newCA("next")
	h := newHarness(t, resolve.Config{}, leaked)
	h.store(pki.Bundle(leaked, next))
	h.run(time.Second)
	h.leaseLapsed = true
	h.addGate.Begin(t.Context(), func() bool { return true })
	h.update(func() { h.object.Annotations[resolve.DistrustAnnotation] = leaked.Fingerprint() })
	h.run(time.Second)
	h.expectBundle(next)
	expectTimes(t, "warnings", h.eventTimes(finding.DistrustedCAInSource), seconds(1))
}
