package bundle

import (
	"strings"
	"time"

	"github.com/pkg/errors"
)

const untilExpiry = "until-expiry"

// Retention says how long a certificate stays in a field after it has left its source.
// The zero value keeps it until it expires.
type Retention struct {
	finite bool
	period time.Duration
}

// RetainFor returns the retention that ends after period, or at expiry if that comes first.
func RetainFor(period time.Duration) Retention {
	return Retention{finite: true, period: max(period, 0)}
}

// ParseRetention reads "until-expiry" or a duration that is not negative.
func ParseRetention(text string) (Retention, error) {
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, untilExpiry) {
		return Retention{}, nil
	}
	period, err := time.ParseDuration(text)
	if err != nil || period < 0 {
		return Retention{}, errors.Errorf("want %s or a duration such as 0s, 90m or 48h", untilExpiry)
	}
	return RetainFor(period), nil
}

// String returns the form that ParseRetention reads.
func (r Retention) String() string {
	if !r.finite {
		return untilExpiry
	}
	return r.period.String()
}

// Shorter returns whichever retention ends first.
func (r Retention) Shorter(other Retention) Retention {
	if !r.finite || other.finite && other.period < r.period {
		return other
	}
	return r
}
