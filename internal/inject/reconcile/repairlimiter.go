package reconcile

import (
	"time"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/text"
)

// quietPeriod is how long a target must go without a repair before its limiter resets.
const quietPeriod = 2 * time.Minute

// urgentGap is the longest that the removal of a distrusted certificate waits. With no gap at all, two writers would
// overwrite each other in a tight loop.
const urgentGap = time.Second

// repairGaps has the least wait before each successive repair. The last value applies to all later repairs.
var repairGaps = []time.Duration{0, 0, 0, 0, 0, time.Second, 2 * time.Second, 4 * time.Second, 35 * time.Second}

// repairLimiter slows down the repairs of a target whose bundle another writer keeps undoing.
type repairLimiter struct {
	repairs int
	last    time.Time
	// limiting is true once a repair has had to wait.
	limiting bool
	rivals   []string
}

// resetIfQuiet resets the limiter if the latest repair was at least quietPeriod ago.
func (l *repairLimiter) resetIfQuiet(now time.Time) {
	if now.Sub(l.last) >= quietPeriod {
		*l = repairLimiter{}
	}
}

// delay records that a repair is needed. It returns the time until which the repair must wait, or zero.
func (l *repairLimiter) delay(rivals []string, urgent bool, now time.Time) time.Time {
	if len(rivals) > 0 {
		l.rivals = rivals
	}
	gap := repairGaps[min(l.repairs, len(repairGaps)-1)]
	if urgent {
		gap = min(gap, urgentGap)
	}
	until := l.last.Add(gap)
	if !until.After(now) {
		return time.Time{}
	}
	l.limiting = true
	return until
}

func (l *repairLimiter) repaired(now time.Time) {
	l.repairs++
	l.last = now
}

// resetsAt returns when the limiter will stop limiting if no more repairs are needed, or zero if it is not limiting.
func (l *repairLimiter) resetsAt() time.Time {
	if !l.limiting {
		return time.Time{}
	}
	return l.last.Add(quietPeriod)
}

// warning returns the warning that repairs are being limited, or nil.
func (l *repairLimiter) warning() *finding.Finding {
	if !l.limiting {
		return nil
	}
	rival := "Another writer"
	if len(l.rivals) > 0 {
		rival = "The field manager " + text.QuoteList(l.rivals)
	}
	return finding.New(finding.WriteConflict, rival)
}
