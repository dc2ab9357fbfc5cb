package injector

import (
	"strconv"
	"time"

	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/sources"
)

// quietPeriod without a repair ends a fight.
const quietPeriod = 2 * time.Minute

// repairGaps is the least time before each repair of a fight. The last applies to all later ones.
var repairGaps = []time.Duration{0, 0, 0, 0, 0, time.Second, 2 * time.Second, 4 * time.Second, 35 * time.Second}

// fight slows down the repairs of a target whose bundle another writer keeps undoing.
type fight struct {
	repairs int
	last    time.Time
	// declared is true once a repair has had to wait.
	declared bool
	rivals   []string
}

// age forgets a fight that has gone quiet.
func (f *fight) age(now time.Time) {
	if now.Sub(f.last) >= quietPeriod {
		*f = fight{}
	}
}

// hold takes note that a repair is needed, and returns until when it must wait, or zero.
func (f *fight) hold(rivals []string, now time.Time) time.Time {
	if len(rivals) > 0 {
		f.rivals = rivals
	}
	until := f.last.Add(repairGaps[min(f.repairs, len(repairGaps)-1)])
	if !until.After(now) {
		return time.Time{}
	}
	f.declared = true
	return until
}

func (f *fight) repaired(now time.Time) {
	f.repairs++
	f.last = now
}

// ends returns when a declared fight will be over if nothing more happens, or zero.
func (f *fight) ends() time.Time {
	if !f.declared {
		return time.Time{}
	}
	return f.last.Add(quietPeriod)
}

// warning returns nil unless a fight has been declared.
func (f *fight) warning() *sources.Refusal {
	if !f.declared {
		return nil
	}
	rival := "Another writer"
	if len(f.rivals) > 0 {
		rival = "The field manager " + quoteAll(f.rivals)
	}
	return sources.Refuse(ReasonWriteConflict, "%s keeps undoing the CA bundle, so repairs have been slowed down", rival).
		WithFix("Remove the CA field from its manifest, or have it ignore the field and the annotation %s", RetiredAnnotation)
}

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return text.List(quoted)
}
