package reconcile

import (
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/resolve"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

func TestOnlyTheEventsOfRoutineWritesAreLimited(t *testing.T) {
	h := newHarness(t, resolve.Config{}, newCA("a"))
	old := bundle.Parse([]byte(newCA("old").PEM())).Certificates
	events := func(held, dropped bundle.Set) int {
		d := Decision{Target: &target.Target{Content: target.Content{Fields: []target.Field{{Certificates: held}}}}}
		d.Resolved.Policy.Distrust, d.Plan.Dropped, d.Plan.Edits = plan.Distrust{old[0].Fingerprint}, dropped, d.Target.Fields
		before := len(h.eventTimes(finding.CAInjected))
		for range 2 * eventBurst {
			written := outcome{state: plan.StateInjected, decision: &d, written: &d.Plan.Change}
			h.reconciler.reporter.report(klog.NewContext(t.Context(), logr.Discard()), &targetState{failureState: &failureState{}}, &corev1.ObjectReference{}, written)
		}
		return len(h.eventTimes(finding.CAInjected)) - before
	}
	if first, later, revoking := events(nil, nil), events(old, nil), events(old, old); first != eventBurst || later != eventBurst || revoking != 2*eventBurst {
		t.Errorf("there were %d Events of first injections, %d of rotations and %d of revocations", first, later, revoking)
	}
}
