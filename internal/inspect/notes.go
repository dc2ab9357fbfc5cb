package inspect

import (
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// notes lists what may break calls or upgrades although the bundle is right.
func notes(d reconcile.Decision) []*finding.Finding {
	found := append(ownershipNotes(d.Target), servingNotes(d)...)
	if d.Resolved.Policy.Retention == bundle.RetainFor(0) {
		found = append(found, finding.New(finding.NoOverlap, d.Resolved.RetentionFrom))
	}
	return found
}

func ownershipNotes(t *target.Target) (found []*finding.Finding) {
	if len(t.Fields) == 0 {
		return nil
	}
	if len(t.Managers.Others) > 0 {
		found = append(found, finding.New(finding.SharedOwnership, text.QuoteList(t.Managers.Others)))
	}
	if len(t.Managers.Applied) > 0 {
		found = append(found, finding.New(finding.CertManagerOwnership))
	}
	return found
}

// servingNotes judges the certificate beside the CA in its Secret. They are guesses, as the
// server may present another certificate, so the daemon does not warn of them.
func servingNotes(d reconcile.Decision) (found []*finding.Finding) {
	var hosts []string
	for _, f := range d.Target.Fields {
		if host := f.Server.Host(); host != "" && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	chain := verify.ServingChain(d.Serving(), hosts...)
	if d.Plan.State == plan.StateRefused || chain == nil {
		return nil
	}
	note := func(why finding.Reason, fault *finding.Finding) {
		found = append(found, fault.WithReason(why).InSecret(d.Resolved.CA.Holder.Ref.String()))
	}
	if fault := verify.Judge(chain, d.Plan.Result.Certificates(), "", d.Now).Fault; fault != nil {
		note(finding.ServingCertificateUntrusted, fault)
	}
	for _, host := range hosts {
		if fault := verify.NameFault(chain[0], host); fault != nil {
			note(finding.ServingCertificateNameMismatch, fault)
		}
	}
	return found
}
