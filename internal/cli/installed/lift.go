package installed

import (
	"fmt"
	"strings"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// Revoking returns the fingerprints by which a record revokes any of the certificates.
func (r Record) Revoking(certificates bundle.Set) lease.Fingerprints {
	found := lease.Fingerprints{}
	for _, c := range certificates {
		found.Insert(c.Fingerprint, c.KeyFingerprint)
	}
	return found.Intersection(r.Revoked)
}

// ExplainRevocation says which confirmed objects revoke the certificates, and how to lift the revocation. The fix has
// commands only once no flag names the certificates, since a lift has no effect before then.
func (all Injectors) ExplainRevocation(certificates bundle.Set) (evidence []string, lift finding.Fix) {
	revoking := all.Confirmed.Where(func(r Record) bool { return len(r.Revoking(certificates)) > 0 })
	if len(revoking) == 0 {
		return nil, finding.Fix{}
	}
	flagging := revoking.Where(func(r Record) bool { return len(r.Revoking(certificates).Intersection(r.Flagged)) > 0 })
	if len(flagging) > 0 {
		return []string{fmt.Sprintf("The injector's --distrust revokes the CA, as %s shows", flagging[len(flagging)-1])},
			finding.NewFix("If the CA was revoked by mistake, take it out of --distrust. " +
				"Then run status again for the command that lifts the revocation")
	}

	lift.Text = "Only if the CA was revoked by mistake, lift the revocation"
	for _, r := range revoking {
		// The command replaces the annotation, so it repeats the items that are lifted already. Those items are safe to
		// print, since they are only hexadecimal digits.
		items := append(r.lifted.WellFormed(), lease.FormatFingerprints(r.Revoking(certificates))...)
		lift.Commands = append(lift.Commands, finding.Kubectl("annotate", "lease", "-n", r.Key.Namespace, r.Key.Name, "--overwrite",
			lease.LiftedAnnotation+"="+strings.Join(items, ",")))
	}
	recorded := fmt.Sprintf("No flag of the injector names the CA now. The revocation is recorded on %s, and outlives a rollback", revoking)
	return []string{recorded}, lift
}

// UnflaggedRevocations returns a sentence for each confirmed Lease that records a revocation which no --distrust names.
func (all Injectors) UnflaggedRevocations() (sentences []string) {
	flagged := lease.Fingerprints{}
	for _, r := range all.Confirmed {
		flagged = flagged.Union(r.Flagged)
	}
	for _, r := range all.Confirmed {
		if unflagged := r.Revoked.Difference(flagged); len(unflagged) > 0 {
			sentences = append(sentences, fmt.Sprintf("%s records %s as revoked, which may have removed the server's CA. "+
				"Lifting a revocation does not bring back a CA that has left its source", r, text.List(lease.FormatFingerprints(unflagged))))
		}
	}
	return sentences
}
