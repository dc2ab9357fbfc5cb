package injector

import (
	"slices"

	"github.com/cainjector/cainjector/internal/plan"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/verify"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// notes lists what may break calls or upgrades although the bundle is right.
func notes(d decision) []*sources.Refusal {
	found := append(ownershipNotes(d.target), servingNotes(d)...)
	if d.resolved.Policy.Retention == bundle.RetainFor(0) {
		found = append(found, sources.Refuse(ReasonNoOverlap, "The retention is 0s, set by %s, so rotations have no overlap and calls can fail during one", d.resolved.RetentionFrom).
			WithFix("Remove that setting; to revoke a CA, name it in --distrust or %s", DistrustAnnotation))
	}
	return found
}

func ownershipNotes(t *target.Target) (found []*sources.Refusal) {
	if len(t.Fields) == 0 {
		return nil
	}
	if len(t.Managers.Others) > 0 {
		found = append(found, sources.Refuse(ReasonSharedOwnership, "The field manager %s also owns the CA field, so its next upgrade may undo the bundle or conflict", quoteAll(t.Managers.Others)).
			WithFix("Omit the field from the chart or manifest"))
	}
	if len(t.Managers.Applied) > 0 {
		found = append(found, sources.Refuse(ReasonCertManagerOwnership, "cert-manager's own injector owns fields of the target, so an upgrade that removes or renames a webhook fails, as with `sideEffects: Required value`").
			WithFix("Turn that injector off; cainjector then clears its ownership within ten minutes, or at once if it is restarted"))
	}
	return found
}

// servingNotes judges the certificate beside the CA in its Secret. They are guesses, as the
// server may present another certificate, so the daemon does not warn of them.
func servingNotes(d decision) (found []*sources.Refusal) {
	var hosts []string
	for _, f := range d.target.Fields {
		if host := f.Server.Host(); host != "" && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	chain := verify.ServingChain(d.serving(), hosts...)
	if d.plan.State == plan.StateRefused || chain == nil {
		return nil
	}
	note := func(reason sources.Reason, fault *sources.Refusal) {
		found = append(found, sources.Refuse(reason, "The serving certificate in %s %s", d.resolved.CA.Holder.Ref, fault.Cause).WithFix("%s", fault.Fix))
	}
	if fault := verify.Judge(chain, d.plan.Result.Certificates(), "", d.now).Fault; fault != nil {
		note(ReasonServingUntrusted, fault)
	}
	for _, host := range hosts {
		if fault := verify.NameFault(chain[0], host); fault != nil {
			note(ReasonServingName, fault)
		}
	}
	return found
}
