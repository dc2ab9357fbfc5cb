package reconcile

import (
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/pkg/sources"
)

func TestOnlyFirstInjectionsAreRationedEvents(t *testing.T) {
	h := newHarness(t, resolve.Config{}, newCA("a"))
	announce := func(first bool) int {
		before := len(h.eventTimes(finding.CAInjected))
		for range 2 * firstEventBurst {
			h.reconciler.reporter.announce(klog.NewContext(t.Context(), logr.Discard()), &corev1.ObjectReference{}, sources.CA{}, plan.Change{}, first)
		}
		return len(h.eventTimes(finding.CAInjected)) - before
	}
	if first, later := announce(true), announce(false); first != firstEventBurst || later != 2*firstEventBurst {
		t.Errorf("there were %d Events of first injections, and %d of later ones", first, later)
	}
}
