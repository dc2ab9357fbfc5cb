package reconcile

import (
	"context"
	"slices"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/target"
)

// WriteOnce sends the one patch that a decision calls for, as a daemon with the default settings would, and with no lease.
// That is the change of the bundle, or else the release of field ownership. It returns why a patch that was sent failed.
func WriteOnce(ctx context.Context, client Client, d Decision) (sent bool, problem *finding.Finding) {
	t := d.Target
	disown := t.Managers.Applied
	if !d.Plan.Needed() && (t.Kind.Name() == target.KindCustomResourceDefinition || yieldsOwnership(t)) {
		disown = slices.Concat(disown, t.Managers.Updated)
	}
	if !d.Plan.Needed() && (d.Plan.State != plan.StateInjected || len(disown) == len(t.Managers.Applied)) {
		return false, nil
	}
	reply, err := client.Patch(ctx, t.Key, plan.NewPatch(t, d.Plan.Change, disown).Body)
	_, problem = classifyPatchResult(d, reply, err, false)
	return true, problem
}

// yieldsOwnership reports whether keeping the CA field of a target would make the next apply by Helm or kubectl conflict.
func yieldsOwnership(t *target.Target) bool {
	return t.Annotations[plan.ReleaseAnnotation] == "true" && !t.Managers.ArgoCD && len(t.Managers.Updated) > 0
}
