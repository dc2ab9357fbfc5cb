package verify

import (
	"crypto/x509"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// Forecast says when calls will start to fail if nothing changes. The zero value is no forecast.
type Forecast struct {
	FailsAt time.Time
	// RenewalDue is the time by which the expiring certificate should have been renewed. Until that time, a short-lived
	// certificate is no cause for alarm. It is zero if no renewal would put off the failure.
	RenewalDue time.Time
	// expiring is the certificate that expires at FailsAt, or nil.
	expiring *x509.Certificate
}

func (f Forecast) earliest(other Forecast) Forecast {
	if f.FailsAt.IsZero() || !other.FailsAt.IsZero() && other.FailsAt.Before(f.FailsAt) {
		return other
	}
	return f
}

// forecast returns when calls will first fail, for a chain that passes with the field at the given index. overdue counts
// only the removal of a retired CA, and the expiry of a certificate that should have been renewed by now.
func (t Target) forecast(chain probe.Chain, field int, verdict ChainVerdict, now time.Time) (first, overdue Forecast) {
	if verdict.Fault == nil && t.Planned != nil {
		verdict = JudgeField(chain, t.Planned[field], now)
		if verdict.Fault != nil {
			return Forecast{FailsAt: now}, Forecast{FailsAt: now} // The write that is due removes the CA.
		}
	}
	// A path works until the first of its certificates expires, and calls work until the last path stops working.
	for i, path := range verdict.Paths {
		removal := Forecast{FailsAt: t.Removals[bundle.FingerprintOf(path[len(path)-1].Raw)]}
		end, overdueEnd := removal, removal
		for position, c := range path {
			expiry := Forecast{FailsAt: c.NotAfter, RenewalDue: t.renewalDue(c, position == len(path)-1), expiring: c}
			end = end.earliest(expiry)
			if !expiry.RenewalDue.After(now) {
				overdueEnd = overdueEnd.earliest(expiry)
			}
		}
		if end.FailsAt.After(first.FailsAt) {
			first = end
		}
		if i == 0 || overdueEnd.FailsAt.IsZero() || !overdue.FailsAt.IsZero() && overdueEnd.FailsAt.After(overdue.FailsAt) {
			overdue = overdueEnd
		}
	}
	return first, overdue
}

// FirstOverdue returns the earliest failure that no renewal is expected to put off, or the zero value.
func (r TargetVerdict) FirstOverdue() (overdue Forecast) {
	for _, result := range r.Verdicts {
		overdue = overdue.earliest(result.Overdue)
	}
	return overdue
}

// forecastFinding returns the finding on an endpoint whose calls pass until a failure that no renewal is expected to put off.
func (t Target) forecastFinding(e probe.Endpoint, overdue Forecast) *finding.Finding {
	when := FormatTime(overdue.FailsAt)
	found := finding.New(finding.RetiredCALeaving, when)
	if c := overdue.expiring; c != nil && c.Equal(e.Chain[0]) {
		found = finding.New(finding.ServerCertificateExpiring, when)
	} else if c != nil {
		found = finding.New(finding.IssuerExpiring, nameOf(c.Subject), when)
	}
	return t.withConsequence(t.Fields, found.At(At(e)).WithEvidence(Presented(e.Chain, overdue.FailsAt)).WithFailureAt(overdue.FailsAt)).
		WithConsequence(consequences("From then on, ", t.Kind, t.Fields)...)
}
