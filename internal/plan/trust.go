package plan

import (
	"maps"
	"time"

	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// Trust is what an up-to-date target holds. It is handed to the next plan, so that a field that another
// writer resets during a rotation gets back the retired CAs too: the server may still depend on one.
type Trust struct {
	// Current are the source's certificates, and Retired the others.
	Current, Retired bundle.Set
	Retirements      bundle.Retirements
}

// wasReset reports whether a field has lost its CA. One that still holds the source's certificates,
// either the present or the previous ones, has not: if it lacks a retired CA, then that was withdrawn.
func (previous Trust) wasReset(f target.Field, current bundle.Set, now time.Time) bool {
	return !holdsAll(f, current) && !holdsAll(f, previous.Current.Unexpired(now))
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
