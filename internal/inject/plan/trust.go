package plan

import (
	"maps"
	"time"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// upgradeWindow is the time after a change of the source in which a field that has lost only its retired CAs gets them back.
// A chart that renews its Secret often overwrites the target with only the new CA, in the same upgrade.
const upgradeWindow = 10 * time.Minute

// Trust is the certificates that an up-to-date target holds. Each plan hands it to the next plan. If another writer resets a
// field during a rotation, the next plan can then restore the retired CAs, which the server may still depend on.
type Trust struct {
	// Current are the source's certificates, and Retired are the target's other certificates.
	Current, Retired bundle.Set
	Retirements      bundle.Retirements
	// Changed is when Current was last seen to change, or zero. Replaced are the certificates that Current lost then.
	Changed  time.Time
	Replaced bundle.Set
}

// next returns the trust that follows previous when the source holds current. The result has no retired CAs yet.
func (previous Trust) next(current bundle.Set, now time.Time) Trust {
	next := Trust{Current: current, Retirements: bundle.Retirements{}, Changed: previous.Changed, Replaced: previous.Replaced}
	if len(previous.Current) > 0 && !previous.Current.Equal(current) {
		next.Changed, next.Replaced = now, previous.Current.Without(current)
	}
	return next
}

// wasReset reports whether another writer has reset a field, so that the field should get its retired CAs back.
//
// A field counts as reset if it lacks both the source's present certificates and its previous certificates. Otherwise,
// whoever removed a retired CA is taken to have meant it. The exception is a removal by a tool within upgradeWindow, which
// may be part of the upgrade that changed the source.
func (previous Trust) wasReset(f target.Field, editedByHand bool, next Trust, now time.Time) bool {
	if !editedByHand && now.Sub(next.Changed) < upgradeWindow && len(next.Replaced.Without(f.Certificates)) > 0 {
		return true
	}
	return !holdsAll(f, next.Current) && !holdsAll(f, previous.Current.Unexpired(now))
}

// restorable returns the retired CAs that a reset field can get back. They come from the previous plan, and from the
// target's fields that are still up to date.
func (previous Trust) restorable(t *target.Target, current bundle.Set, now time.Time) bundle.Set {
	retained := previous.Retired.Union(previous.Current.Without(current))
	for _, f := range t.Fields {
		if len(f.Certificates) > len(current) && holdsAll(f, current) {
			retained = unionWithoutCopy(retained, f.Certificates.Without(current))
		}
	}
	return retained.Unexpired(now)
}

// retirementsWith merges the remembered times of retirement with the times in the target's annotation. Both are needed,
// because replacing a target wipes the annotation along with the bundle.
func (previous Trust) retirementsWith(t *target.Target) bundle.Retirements {
	retirements := bundle.Retirements{}
	maps.Copy(retirements, previous.Retirements)
	maps.Copy(retirements, RetirementsOf(t))
	return retirements
}

func holdsAll(f target.Field, certificates bundle.Set) bool {
	return len(certificates) > 0 && len(certificates.Without(f.Certificates)) == 0
}
