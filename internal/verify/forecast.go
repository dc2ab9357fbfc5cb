package verify

import (
	"time"

	"github.com/cainjector/cainjector/pkg/bundle"
)

// Forecast says when calls will start to fail if nothing changes. The zero value is no forecast.
type Forecast struct {
	FailsAt time.Time
	// RenewalDue is when three quarters of the life of the certificate that ends then are over. Issuers renew sooner, so
	// until that time a short-lived certificate is no cause for alarm. It is zero if no renewal would put off the failure.
	RenewalDue time.Time
}

func (f Forecast) earliest(other Forecast) Forecast {
	if f.FailsAt.IsZero() || !other.FailsAt.IsZero() && other.FailsAt.Before(f.FailsAt) {
		return other
	}
	return f
}

// forecast is for a chain that has had a verdict from the field at an index.
func (s Subject) forecast(chain Chain, field int, verdict Verdict, now time.Time) Forecast {
	if verdict.Finding == nil && s.Planned != nil {
		if verdict = judgeField(chain, s.Planned[field], now); verdict.Finding != nil {
			return Forecast{FailsAt: now} // The write that is due removes the CA.
		}
	}
	// A path works until its first certificate ends, and calls work until the last path does.
	var last Forecast
	for _, path := range verdict.Paths {
		end := Forecast{FailsAt: s.Removals[bundle.FingerprintOf(path[len(path)-1].Raw)]}
		for _, c := range path {
			end = end.earliest(Forecast{FailsAt: c.NotAfter, RenewalDue: c.NotAfter.Add(-c.NotAfter.Sub(c.NotBefore) / 4)})
		}
		if end.FailsAt.After(last.FailsAt) {
			last = end
		}
	}
	return last
}
