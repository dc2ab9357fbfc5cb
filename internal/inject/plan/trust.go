package plan

import (
	"maps"
	"time"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// upgradeWindow is how long after a source changes a field that has lost only its retired CAs still gets them back.
// A chart that renews its Secret often writes the new CA alone into the target, in the same upgrade.
const upgradeWindow = 10 * time.Minute

// Trust is what an up-to-date target holds. It is handed to the next plan, so that a field that another
// writer resets during a rotation gets back the retired CAs too: the server may still depend on one.
type Trust struct {
	// Current are the source's certificates, and Retired the others.
	Current, Retired bundle.Set
	Retirements      bundle.Retirements
	// Changed is when Current was last seen to change, or zero, and Replaced are the certificates that it lost then.
	Changed  time.Time
	Replaced bundle.Set
}

// followedBy returns the trust, so far without retired CAs, of a target whose source now has some certificates.
func (previous Trust) followedBy(current bundle.Set, now time.Time) Trust {
	next := Trust{Current: current, Retirements: bundle.Retirements{}, Changed: previous.Changed, Replaced: previous.Replaced}
	if len(previous.Current) > 0 && !previous.Current.Equal(current) {
		next.Changed, next.Replaced = now, previous.Current.Without(current)
	}
	return next
}

// wasReset reports whether a field should get back the retired CAs that it lacks. It should if it has lost the source's
// certificates, both the present and the previous ones. If it has not, then whoever removed a retired CA meant to,
// unless that was a tool, in what may be the upgrade that changed the source.
func (previous Trust) wasReset(f target.Field, editedByHand bool, next Trust, now time.Time) bool {
	if !editedByHand && now.Sub(next.Changed) < upgradeWindow && len(next.Replaced.Without(f.Certificates)) > 0 {
		return true
	}
	return !holdsAll(f, next.Current) && !holdsAll(f, previous.Current.Unexpired(now))
}

// restorable returns the CAs that a target was retaining: by the previous plan, and by those of its fields that are up to date.
func (previous Trust) restorable(t *target.Target, current bundle.Set, now time.Time) bundle.Set {
	retained := previous.Retired.Union(previous.Current.Without(current))
	for _, f := range t.Fields {
		if len(f.Certificates) > len(current) && holdsAll(f, current) {
			retained = extend(retained, f.Certificates.Without(current))
		}
	}
	return retained.Unexpired(now)
}

// retirementsWith adds the times that are recorded on a target. Replacing a target wipes that record with its bundle.
func (previous Trust) retirementsWith(t *target.Target) bundle.Retirements {
	retirements := bundle.Retirements{}
	maps.Copy(retirements, previous.Retirements)
	maps.Copy(retirements, RetirementsOf(t))
	return retirements
}

func holdsAll(f target.Field, certificates bundle.Set) bool {
	return len(certificates) > 0 && len(certificates.Without(f.Certificates)) == 0
}
