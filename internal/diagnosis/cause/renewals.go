package cause

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
)

// UnmountedSource returns the Certificate that the target names. needed is true if a server presents that certificate, and
// is not known to mount its Secret.
func (c Case) UnmountedSource() (_ types.NamespacedName, needed bool) {
	source, serving := c.Target.SourceCertificate(), verify.ParseChain(c.Target.Serving)
	return source, source.Name != "" && serving != nil && slices.ContainsFunc(c.Verdict.Verdicts, func(r verify.EndpointVerdict) bool {
		return r.Endpoint.Chain != nil && r.Endpoint.Chain[0].Equal(serving[0]) && c.facts(r, time.Time{}).presented() == nil
	})
}

// expiresSoon reports whether calls are forecast to fail within verify.ExpiryNotice, so that the times of renewal matter.
func (c Case) expiresSoon(now time.Time) bool {
	failsAt := c.Verdict.Forecast.FailsAt
	return !failsAt.IsZero() && failsAt.Sub(now) <= verify.ExpiryNotice
}

// CertificateNamespaces returns the namespaces in which to look for the Certificates of whatever is about to expire.
func (c Case) CertificateNamespaces(now time.Time) []string {
	if !c.expiresSoon(now) {
		return nil
	}
	namespaces := sets.New[string]()
	for _, server := range c.Target.Servers() {
		namespaces.Insert(server.Service.Namespace)
	}
	if len(c.Target.Current) > 0 { // The source has been read, so its reference is valid.
		namespaces.Insert(c.Target.SourceCertificate().Namespace)
	}
	return sets.List(namespaces.Delete(""))
}

// Renewals returns the planned renewals of the given Certificates, and of the Certificates in the chains that the servers
// present.
func (c Case) Renewals(certificates []workload.Certificate) (renewals []verify.Renewal) {
	for _, r := range c.Verdict.Verdicts {
		for _, issuance := range lineage(c.facts(r, time.Time{}).issuance()) {
			certificates = append(certificates, issuance.Certificate)
		}
	}
	for _, c := range certificates {
		if !c.RenewalTime.IsZero() && c.RenewalTime.Before(c.NotAfter) {
			renewals = append(renewals, verify.Renewal{NotAfter: c.NotAfter, IsCA: c.IsCA, DNSNames: c.DNSNames, Time: c.RenewalTime})
		}
	}
	return renewals
}

// issuance returns the issuance of the certificate that the endpoint presents, or nil.
func (f endpointFacts) issuance() *workload.Issuance {
	if presented := f.presented(); presented != nil {
		return presented.mount.Issuance
	}
	if stored := storedChain(f.source); stored != nil && f.Endpoint.Chain != nil && stored[0].Equal(f.Endpoint.Chain[0]) {
		return f.source
	}
	return nil
}

// lineage returns an issuance, followed by the issuances of the CAs above it. It returns nothing for nil.
func lineage(issuance *workload.Issuance) (all []*workload.Issuance) {
	for ; issuance != nil; issuance = issuance.CA {
		all = append(all, issuance)
	}
	return all
}

// storedChain returns the tls.crt of an issuance's Secret, or nil.
func storedChain(issuance *workload.Issuance) probe.Chain {
	if issuance == nil || issuance.Secret == nil {
		return nil
	}
	return verify.ParseChain(issuance.Secret.Certificates[corev1.TLSCertKey])
}
