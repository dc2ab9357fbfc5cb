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

// forecast is for a chain that has had a verdict from the field at an index. Beside the first failure, it
// returns the first that is overdue: one that no renewal can put off, or whose renewal should have come by now.
func (s Subject) forecast(chain Chain, field int, verdict Verdict, now time.Time) (first, overdue Forecast) {
	if verdict.Finding == nil && s.Planned != nil {
		if verdict = JudgeField(chain, s.Planned[field], now); verdict.Finding != nil {
			return Forecast{FailsAt: now}, Forecast{FailsAt: now} // The write that is due removes the CA.
		}
	}
	// A path works until its first certificate ends, and calls work until the last path does.
	for i, path := range verdict.Paths {
		removal := Forecast{FailsAt: s.Removals[bundle.FingerprintOf(path[len(path)-1].Raw)]}
		end, overdueEnd := removal, removal
		for _, c := range path {
			expiry := Forecast{FailsAt: c.NotAfter, RenewalDue: c.NotAfter.Add(-c.NotAfter.Sub(c.NotBefore) / 4)}
			if end = end.earliest(expiry); !expiry.RenewalDue.After(now) {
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

// FirstOverdue returns the first failure that is overdue, or the zero value. A stale endpoint's is: it has
// been renewed, and that did not help.
func (r Report) FirstOverdue() (overdue Forecast) {
	for _, result := range r.Results {
		if result.Stale != nil {
			overdue = overdue.earliest(Forecast{FailsAt: result.Forecast.FailsAt})
		}
		overdue = overdue.earliest(result.Overdue)
	}
	return overdue
}
