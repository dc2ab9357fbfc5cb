package bundle

import (
	"strings"
	"time"

	"github.com/pkg/errors"
)

const (
	untilExpiry = "until-expiry"
	untilUnused = "until-unused"
)

// Retention says how long a certificate stays in a field after it has left its source.
// The zero value keeps it until it expires.
type Retention struct {
	finite      bool
	period      time.Duration
	untilUnused bool
}

// RetainFor returns the retention that ends after period, or at expiry if that comes first.
func RetainFor(period time.Duration) Retention {
	return Retention{finite: true, period: max(period, 0)}
}

// RetainUntilUnused returns the retention that ends when Policy.Unused lists the certificate, or at expiry if that comes first.
func RetainUntilUnused() Retention {
	return Retention{untilUnused: true}
}

// Period returns how long a finite retention lasts. finite is false for until-expiry and until-unused.
func (r Retention) Period() (period time.Duration, finite bool) {
	return r.period, r.finite
}

// ParseRetention reads "until-expiry", "until-unused" or a duration that is not negative.
func ParseRetention(text string) (Retention, error) {
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, untilExpiry) {
		return Retention{}, nil
	}
	if strings.EqualFold(text, untilUnused) {
		return RetainUntilUnused(), nil
	}
	period, err := time.ParseDuration(text)
	if err != nil || period < 0 {
		return Retention{}, errors.Errorf("want %s, %s or a duration such as 0s, 90m or 48h", untilExpiry, untilUnused)
	}
	return RetainFor(period), nil
}

// String returns the form that ParseRetention reads.
func (r Retention) String() string {
	if r.untilUnused {
		return untilUnused
	}
	if !r.finite {
		return untilExpiry
	}
	return r.period.String()
}

// Shorter returns whichever retention ends first. Any duration counts as shorter than until-unused.
func (r Retention) Shorter(other Retention) Retention {
	if r == (Retention{}) || other.finite && (!r.finite || other.period < r.period) {
		return other
	}
	return r
}
