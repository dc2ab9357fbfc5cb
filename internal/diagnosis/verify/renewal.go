package verify

import (
	"crypto/x509"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// issuanceTime is how long cert-manager may take for a renewal that is due.
const issuanceTime = time.Minute

// Renewal is the time at which cert-manager plans to renew a certificate. The other fields identify that certificate.
type Renewal struct {
	NotAfter time.Time
	IsCA     bool
	DNSNames []string
	Time     time.Time
}

func (r Renewal) isOf(c *x509.Certificate) bool {
	return r.NotAfter.Equal(c.NotAfter) && r.IsCA == c.IsCA && sets.New(r.DNSNames...).Equal(sets.New(c.DNSNames...))
}

// renewalDue returns the time by which a certificate should have been renewed. inBundle is true for a certificate that the
// target trusts.
func (t Target) renewalDue(c *x509.Certificate, inBundle bool) time.Time {
	for _, r := range t.Renewals {
		// The renewal of a trusted certificate helps only if the new certificate is injected.
		if r.isOf(c) && (t.Managed || !inBundle) {
			return r.Time.Add(issuanceTime)
		}
	}
	life := c.NotAfter.Sub(c.NotBefore)
	if t.SelfManaged { // Such a server may renew a 90-day certificate only 7 days before it expires.
		return c.NotAfter.Add(-life / 20)
	}
	return c.NotAfter.Add(-life / 4)
}
