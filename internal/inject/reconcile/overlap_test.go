package reconcile

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/test/pki"
)

// setBundleAs writes the bundle as another field manager.
func (h *harness) setBundleAs(manager, pem string) {
	h.setBundle(pem)
	h.object.ManagedFields = []metav1.ManagedFieldsEntry{{
		Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate,
		FieldsV1: metav1.NewFieldsV1(`{"f:webhooks":{"k:{}":{"f:clientConfig":{"f:caBundle":{}}}}}`),
	}}
}

func TestAChartThatWritesTheNewCAAloneGetsTheOverlapBack(t *testing.T) {
	a, b := newCA("a"), newCA("b")
	for name, c := range map[string]struct {
		upgrade  func(h *harness)
		restored bool
	}{
		"the source first": {func(h *harness) { h.store(b.PEM()); h.run(9 * time.Minute); h.setBundleAs("helm", b.PEM()) }, true},
		"the target first": {func(h *harness) { h.setBundleAs("helm", b.PEM()); h.store(b.PEM()) }, true},
		"a later removal":  {func(h *harness) { h.store(b.PEM()); h.run(11 * time.Minute); h.setBundleAs("helm", b.PEM()) }, false},
		"kubectl edit":     {func(h *harness) { h.store(b.PEM()); h.run(time.Minute); h.setBundleAs("kubectl-edit", b.PEM()) }, false},
		"kubectl patch":    {func(h *harness) { h.store(b.PEM()); h.setBundleAs("kubectl-patch", b.PEM()) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, resolve.Config{}, a)
			h.run(time.Hour)
			c.upgrade(h)
			h.run(time.Hour)
			if !c.restored {
				h.expectBundle(b)
				return
			}
			h.expectBundle(a, b)
			if last := h.events[len(h.events)-1].message; !strings.Contains(last, "distrust") {
				t.Errorf("the Event does not say how to remove the CA for good: %s", last)
			}
		})
	}
}

func TestADistrustedCALeavesAloneIfItsSuccessorDoesNotFit(t *testing.T) {
	h, a, b := overlapping(t)
	next := newCA("next")
	h.reject = func(patch []byte) error {
		if len(patch) > len(pki.Bundle(b, next)) {
			return apierrors.NewInternalError(errors.New("etcdserver: request is too large"))
		}
		return nil
	}
	h.store(next.PEM())
	h.update(func() { h.object.Annotations[resolve.DistrustAnnotation] = a.Fingerprint() })
	h.run(time.Minute)
	h.expectBundle(b)
	h.expectState(plan.StateRefused, finding.BundleTooLarge)
}

func TestDistrustTakesEachFormOfFingerprint(t *testing.T) {
	for name, form := range map[string]func(*pki.Pair) string{
		"as openssl prints it": func(p *pki.Pair) string { return "sha256 Fingerprint=" + strings.ToUpper(p.Fingerprint()) },
		"of the public key":    (*pki.Pair).KeyFingerprint,
	} {
		t.Run(name, func(t *testing.T) {
			h, a, b := overlapping(t)
			h.update(func() { h.object.Annotations[resolve.DistrustAnnotation] = form(newCA("other")) + ", " + form(a) })
			h.run(time.Minute)
			h.expectBundle(b)
			expectTimes(t, "warnings", h.eventTimes(finding.InvalidFingerprint), nil)
		})
	}
}

func TestARenewalForADistrustedKeyIsNotInjected(t *testing.T) {
	h, a, b := overlapping(t)
	h.update(func() { h.object.Annotations[resolve.DistrustAnnotation] = a.KeyFingerprint() })
	h.store(a.Renewed().PEM())
	h.run(time.Minute)
	h.expectBundle(b)
	h.expectState(plan.StateRefused, finding.CADistrusted)
}

func TestUntilUnusedKeepsTheOrderOfRetirement(t *testing.T) {
	// Each CA was issued earlier than the CA that it replaces.
	var cas []*pki.Pair
	for i := range 4 {
		cas = append(cas, pki.NewCABetween(strconv.Itoa(i), epoch.AddDate(0, 0, -1-i), epoch.AddDate(1, 0, 0)))
	}
	h := newHarness(t, resolve.Config{Retention: bundle.RetainUntilUnused(), Verifying: true}, cas[0])
	for _, ca := range cas {
		h.store(ca.PEM())
		h.run(time.Minute)
	}
	h.expectBundle(cas...)
}
