package cause

import (
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// ExplainIssuance adds to a finding on a missing or overdue Secret the reason why cert-manager has not issued the Secret.
// issuance may be nil. isSource is true if the target's CA is injected from the same Certificate.
func ExplainIssuance(found *finding.Finding, issuance *workload.Issuance, isSource bool) *finding.Finding {
	if issuance == nil {
		return found
	}
	c := issuance.Certificate
	switch down := whyDown(issuance.Controller); {
	case down != nil:
		return found.Because(finding.New(finding.CertManagerDown, c.Key).Citing(down).WithEvidence(down.Evidence...).FixedBy(down.Fix))
	case issuance.IssuerMissing:
		return found.Because(issuerNotFound(c, isSource))
	case issuance.IssuerMessage != "":
		return found.Because(finding.New(finding.IssuerNotReady, issuerOf(c), c.Key).
			WithEvidence("The issuer's status says: " + text.ClipMiddle(issuance.IssuerMessage, maxQuoteLength)).
			WithCommands(finding.Kubectl("describe", strings.ToLower(c.IssuerRef.Kind)+".cert-manager.io/"+c.IssuerRef.Name, "-n", c.Key.Namespace)))
	case c.FailureMessage != "":
		found = found.WithEvidence("The status of Certificate " + c.Key.String() + " says: " + text.ClipMiddle(c.FailureMessage, maxQuoteLength))
	}
	return found.FixedBy(finding.NewFix("Find out why cert-manager has not issued Certificate "+c.Key.String(),
		c.AsObject().Kubectl("describe")))
}

func (f endpointFacts) explainIssuance(found *finding.Finding, issuance *workload.Issuance) *finding.Finding {
	return ExplainIssuance(found, issuance, issuance != nil && issuance.Certificate.Key == f.target.SourceCertificate())
}

// issuerOf names a Certificate's issuer, as in "Issuer shop/ca".
func issuerOf(c workload.Certificate) string {
	name := text.Clip(c.IssuerRef.Name, maxQuoteLength)
	if c.IssuerRef.Kind == workload.NamespacedIssuer {
		name = path.Join(c.Key.Namespace, name)
	}
	return c.IssuerRef.Kind + " " + name
}

// issuerNotFound explains a missing issuer. It offers to create a self-signed Issuer only if the target's bundle is injected
// from the same Certificate, and so will follow. It never offers a ClusterIssuer, which would serve other namespaces too.
func issuerNotFound(c workload.Certificate, isSource bool) *finding.Finding {
	found := finding.New(finding.IssuerNotFound, issuerOf(c), c.Key)
	if !isSource || c.IssuerRef.Kind != workload.NamespacedIssuer || len(validation.IsDNS1123Subdomain(c.IssuerRef.Name)) > 0 {
		return found.WithEditHint(c.AsObject())
	}
	selfSigned := struct {
		metav1.PartialObjectMetadata `json:",inline"`
		Spec                         map[string]struct{} `json:"spec"`
	}{Spec: map[string]struct{}{"selfSigned": {}}}
	selfSigned.SetGroupVersionKind(workload.CertManagerAPI.WithKind(workload.NamespacedIssuer))
	selfSigned.Namespace, selfSigned.Name = c.Key.Namespace, c.IssuerRef.Name
	return found.FixedBy(found.Fix.Then(finding.NewFix("If self-signed certificates will do, create a self-signed issuer", apply(selfSigned))))
}

// notRenewed explains a Pod that presents the certificate in its Secret, when that certificate has expired.
func notRenewed(f endpointFacts) *finding.Finding {
	issuance := f.issuance()
	if f.Finding.Cause != finding.Cause(finding.ServerCertificateExpired) || issuance == nil {
		return nil
	}
	return f.explainIssuance(finding.New(finding.SecretNotRenewed, "Secret "+issuance.Secret.Key.String()), issuance)
}

// whyNotRenewed adds to a remark on an expiring certificate who should have renewed the certificate.
func (f endpointFacts) whyNotRenewed(remark *finding.Finding) *finding.Finding {
	for _, issuance := range lineage(f.issuance()) {
		stored := storedChain(issuance)
		isOverdue := stored != nil && stored[0].NotAfter.Equal(remark.FailsAt) && issuance.Certificate.RenewalTime.Before(f.now)
		if remark.Is(finding.ServerCertificateExpiring) && isOverdue && issuance.Certificate.Key.Name != "" {
			return f.explainIssuance(remark, issuance)
		}
	}
	if presented := f.presented(); presented != nil {
		remark = remark.WithEvidence("The Pod gets the certificate from " + presented.secret)
	}
	inject, possible := f.injectFix()
	switch trustsLeaf := f.Fields[0].Certificates.Has(bundle.Certificate{Fingerprint: bundle.FingerprintOf(f.Endpoint.Chain[0].Raw)}); {
	case f.target.SelfManaged:
		return remark.WithEvidence("The server manages its own certificate and bundle, and should have renewed them by now").
			FixedBy(f.restartFix())
	case trustsLeaf && possible && !f.target.Managed:
		return remark.WithEvidence("The bundle holds the same certificate, so calls would fail if only the certificate were renewed").
			FixedBy(inject)
	}
	return remark
}

// issuerMissing foretells the expiry of a presented certificate whose issuer does not exist. It returns nil if another
// remark already foretells that expiry.
func (f endpointFacts) issuerMissing() *finding.Finding {
	issuance := f.issuance()
	if issuance == nil || !issuance.IssuerMissing || f.Forecast.FailsAt.IsZero() {
		return nil
	}
	expiry := f.Endpoint.Chain[0].NotAfter
	if slices.ContainsFunc(f.verdict.Remarks, func(r *finding.Finding) bool {
		return r.Is(finding.ServerCertificateExpiring) && r.FailsAt.Equal(expiry)
	}) {
		return nil
	}
	return issuerNotFound(issuance.Certificate, issuance.Certificate.Key == f.target.SourceCertificate()).
		WithReason(finding.CertificateNotRenewable).WithFailureAt(expiry).
		WithConsequence("So calls will fail when the certificate expires, at " + verify.FormatTime(expiry))
}
