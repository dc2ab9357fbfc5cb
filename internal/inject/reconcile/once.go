package reconcile

import (
	"context"
	"slices"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
)

// WriteOnce sends the single patch that a decision calls for, without a Lease. The patch changes the bundle, or else gives
// up field ownership as a daemon with the given --release-ownership would. problem says why a patch that was sent failed.
func WriteOnce(ctx context.Context, client Client, d Decision, releaseOwnership []string) (sent bool, problem *finding.Finding) {
	t := d.Target
	policy := newOwnershipPolicy(t.Kind, releaseOwnership)
	d.Resolved.Policy.YieldToAppliers = policy.yieldToAppliers
	d = Decide(t, d.Resolved, d.Now)
	disown := t.Managers.Applied
	if !d.Plan.Needed() && (policy.releaseOwn || policy.yields(t)) {
		disown = slices.Concat(disown, t.Managers.Updated)
	}
	if !d.Plan.Needed() && (d.Plan.State != plan.StateInjected || len(disown) == len(t.Managers.Applied)) {
		return false, nil
	}
	reply, err := client.Patch(ctx, t.Key, plan.NewPatch(t, d.Plan.Change, disown).Body)
	_, problem = classifyPatchResult(d, reply, err, false)
	return true, problem
}
