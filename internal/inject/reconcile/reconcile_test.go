package reconcile

import (
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/test/pki"
)

func seconds(values ...int) (durations []time.Duration) {
	for _, value := range values {
		durations = append(durations, time.Duration(value)*time.Second)
	}
	return durations
}

func expectTimes(t *testing.T, what string, got, want []time.Duration) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s at %v, want %v", what, got, want)
	}
}

// contested returns a harness in which another writer has undone each write for a minute.
func contested(t *testing.T, ca *pki.Pair) *harness {
	t.Helper()
	h := newHarness(t, resolve.Config{}, ca)
	h.afterPatch = func() { h.setBundle("") }
	h.run(time.Minute)
	return h
}

func TestRepairsSlowDownAndRecover(t *testing.T) {
	ca := newCA("a")
	h := contested(t, ca)
	expectTimes(t, "the injection and the repairs", h.patches, seconds(0, 0, 0, 0, 0, 0, 1, 3, 7, 42))
	h.expectState(plan.StateOutOfDate, finding.WriteConflict)

	h.afterPatch = nil
	h.run(17 * time.Second)
	h.expectBundle(ca)
	h.run(quietPeriod)
	if warnings := h.summary().warnings; len(warnings) > 0 {
		t.Errorf("%v outlasts its cause", warnings)
	}
}

func TestRotationDoesNotWaitForRepairs(t *testing.T) {
	h := contested(t, newCA("a"))
	h.afterPatch, h.patches = nil, nil
	h.store(newCA("b").PEM())
	h.run(time.Minute)
	expectTimes(t, "the rotation", h.patches, seconds(60))
}

func TestUpgradesNeverAddUpToAConflict(t *testing.T) {
	ca := newCA("a")
	h := newHarness(t, resolve.Config{}, ca)
	for range 30 {
		h.run(quietPeriod)
		for range 3 { // An upgrade may wipe a field more than once.
			h.setBundle("")
			h.run(0)
			h.expectBundle(ca)
		}
	}
	expectTimes(t, "warnings", h.eventTimes(finding.WriteConflict), nil)
}

// besideCertManager returns a target that is up to date, and to which cert-manager's injector applies again after each patch.
func besideCertManager(t *testing.T) *harness {
	ca := newCA("a")
	h := newHarness(t, resolve.Config{}, ca)
	h.setBundle(ca.PEM())
	h.afterPatch = func() {
		h.update(func() {
			h.object.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: target.FieldManager, Operation: metav1.ManagedFieldsOperationApply}}
		})
	}
	h.afterPatch()
	return h
}

func TestReleasesBesideCertManager(t *testing.T) {
	h := besideCertManager(t)
	h.run(25 * time.Minute)
	expectTimes(t, "releases", h.patches, seconds(0, 600, 1200))
	expectTimes(t, "warnings", h.eventTimes(finding.CertManagerInjectorRunning), seconds(0))

	h.afterPatch = nil
	h.run(7 * time.Minute)
	if warnings := h.summary().warnings; len(warnings) > 0 {
		t.Errorf("%v outlasts its cause", warnings)
	}
}

func TestTheWarningOfCertManagerEndsWithItsLease(t *testing.T) {
	for name, c := range map[string]struct {
		keepsWriting bool
		releases     []time.Duration
	}{
		"it has stopped":           {false, seconds(0, 75)},
		"it runs on with no Lease": {true, seconds(0, 75, 675)},
	} {
		t.Run(name, func(t *testing.T) {
			h := besideCertManager(t)
			h.run(70 * time.Second)
			h.rivalStopped = h.clock.Now()
			if !c.keepsWriting {
				h.afterPatch = nil
			}
			h.run(RivalPollPeriod)
			if warnings := h.summary().warnings; len(warnings) > 0 != c.keepsWriting {
				t.Errorf("the warnings are %v", warnings)
			}
			h.run(15 * time.Minute)
			expectTimes(t, "releases", h.patches, c.releases)
		})
	}
}

func TestWarningsRepeatEveryHalfHour(t *testing.T) {
	h := newHarness(t, resolve.Config{}, newCA("a"))
	h.store("")
	h.run(70 * time.Minute)
	h.store(newCA("b").PEM())
	h.run(time.Minute)
	h.store("")
	h.run(29 * time.Minute)
	expectTimes(t, "warnings", h.eventTimes(finding.InvalidCA), seconds(0, 30*60, 60*60, 71*60))
}

func TestFailedWritesAreRetriedSoonAndReportedLate(t *testing.T) {
	ca := newCA("a")
	h := newHarness(t, resolve.Config{}, ca)
	h.fail = apierrors.NewServiceUnavailable("later")
	h.run(reportAfter - time.Millisecond)
	h.expectState(plan.StateOutOfDate, "")
	h.run(time.Minute)
	h.expectState(plan.StateOutOfDate, finding.WriteFailed)
	if warnings := h.eventTimes(finding.WriteFailed); len(warnings) != 1 || len(h.patches) < 20 || len(h.patches) > 45 {
		t.Errorf("warnings at %v, and %d patches", warnings, len(h.patches))
	}

	h.fail = nil
	h.run(4 * time.Second)
	h.expectBundle(ca)
	h.expectState(plan.StateInjected, "")
}

func TestRejectedWritesWaitUnlessTheSourceChanges(t *testing.T) {
	h := newHarness(t, resolve.Config{}, newCA("a"))
	h.fail = apierrors.NewBadRequest("denied")
	h.run(70 * time.Second)
	h.expectState(plan.StateOutOfDate, finding.WriteRejected)
	h.store(newCA("b").PEM())
	h.run(0)
	expectTimes(t, "patches", h.patches, seconds(0, 30, 60, 70))
}

func TestRetiredCALeavesOnTime(t *testing.T) {
	a, b := newCA("a"), newCA("b")
	h := newHarness(t, resolve.Config{Retention: bundle.RetainFor(90 * time.Minute)}, a)
	h.run(time.Minute)
	h.store(b.PEM())
	h.run(90*time.Minute - time.Second)
	h.expectBundle(a, b)
	h.run(time.Second)
	h.expectBundle(b)
}

func TestStandbySendsNothing(t *testing.T) {
	h := newHarness(t, resolve.Config{}, newCA("a"))
	h.gate.End()
	h.run(time.Hour)
	h.expectState(plan.StateOutOfDate, "")
	h.store("")
	h.run(time.Hour)
	if len(h.patches)+len(h.events) > 0 {
		t.Errorf("it sent patches at %v, and the Events %v", h.patches, h.events)
	}
}
