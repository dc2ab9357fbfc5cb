package inspect

import (
	"context"
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inject/reconcile"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// notes lists what may break calls or upgrades, although the bundle is right.
func notes(d reconcile.Decision) (found []*finding.Finding) {
	t := d.Target
	if len(t.Fields) > 0 && len(t.Managers.Others) > 0 {
		found = append(found, finding.New(finding.SharedOwnership, text.QuoteList(t.Managers.Others)))
	}
	found = append(found, servingNotes(d)...)
	if d.Resolved.Policy.Retention == bundle.RetainFor(0) {
		found = append(found, finding.New(finding.NoOverlap, d.Resolved.RetentionFrom))
	}
	return found
}

// servingNotes judges the tls.crt in the Secret that holds the CA. The findings are guesses, since the server may present
// another certificate, so the daemon does not warn of them.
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

// adoption suggests annotating an unmanaged target. It returns nil unless a Certificate in the Service's namespace covers
// every host that the target calls.
func (e *evaluation) adoption(ctx context.Context, t *target.Target) *finding.Finding {
	if !t.CallsServer() || t.Finding != nil || t.Deployer.Controller != "" || !t.Fields[0].Server.IsService() {
		return nil
	}
	namespace := t.Fields[0].Server.Service.Namespace
	name := e.recent.reader.CertificateCovering(ctx, namespace, func(dnsNames []string) bool {
		return !slices.ContainsFunc(t.Fields, func(f target.Field) bool { return !verify.Covers(dnsNames, f.Server.Host()) })
	})
	if name == "" {
		return nil
	}
	annotation := sources.CertificateAnnotation + "=" + namespace + "/" + name
	return finding.New(finding.CertificateCoversService).WithCommands(t.AsObject().Kubectl("annotate", annotation)).
		WithDeployerAdvice(t.Deployer.WithoutConflict(), "target", "add the annotation "+annotation+" and remove caBundle")
}
