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

// UnmountedSource returns the Certificate that the target names. It is needed if a server presents it, and is not known to mount it.
func (c Case) UnmountedSource() (_ types.NamespacedName, needed bool) {
	source, serving := c.Target.SourceCertificate(), verify.ParseChain(c.Target.Serving)
	return source, source.Name != "" && serving != nil && slices.ContainsFunc(c.Report.Results, func(r verify.Result) bool {
		return r.Endpoint.Chain != nil && r.Endpoint.Chain[0].Equal(serving[0]) && c.facts(r, time.Time{}).presented() == nil
	})
}

// expiresSoon reports whether it matters yet when the target's certificates are renewed.
func (c Case) expiresSoon(now time.Time) bool {
	failsAt := c.Report.Forecast.FailsAt
	return !failsAt.IsZero() && failsAt.Sub(now) <= verify.ExpiryNotice
}

// CertificateNamespaces returns where to look for the Certificates of what is about to expire.
func (c Case) CertificateNamespaces(now time.Time) []string {
	if !c.expiresSoon(now) {
		return nil
	}
	namespaces := sets.New[string]()
	for _, server := range c.Target.Servers() {
		namespaces.Insert(server.Service.Namespace)
	}
	if len(c.Target.Current) > 0 { // So the reference is valid.
		namespaces.Insert(c.Target.SourceCertificate().Namespace)
	}
	return sets.List(namespaces.Delete(""))
}

// Renewals returns those of some Certificates, and of the Certificates above the ones that the servers present.
func (c Case) Renewals(certificates []workload.Certificate) (renewals []verify.Renewal) {
	for _, r := range c.Report.Results {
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

// issuance returns that of the certificate which the endpoint presents, or nil.
func (f facts) issuance() *workload.Issuance {
	if presented := f.presented(); presented != nil {
		return presented.mount.Issuance
	}
	if stored := storedChain(f.source); stored != nil && f.Endpoint.Chain != nil && stored[0].Equal(f.Endpoint.Chain[0]) {
		return f.source
	}
	return nil
}

// lineage returns an issuance, which may be nil, and those of the CAs above it.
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
