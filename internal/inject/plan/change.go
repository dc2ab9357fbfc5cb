package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Change is the difference between what a target holds and what it should.
type Change struct {
	// Edits are the fields that need a new value, with the certificates that they should hold.
	Edits []target.Field
	// Result is the target's content after the edits.
	Result target.Content
	// Added and Dropped are the certificates that enter or leave any field.
	Added, Dropped bundle.Set
	// Evicted are the dropped certificates that leave only because a field keeps at most bundle.MaxRetired.
	Evicted bundle.Set
	// Overdue are the unexpired certificates that are due to be removed, and stay because the source may be stale or
	// incomplete.
	Overdue bundle.Set
	// Trust is what the target trusts after the edits.
	Trust Trust
	// RemovesOtherPEM is true if the change removes a PEM block that is not a certificate.
	RemovesOtherPEM bool
	// Annotations holds the annotations that need a new value. An empty value removes the annotation.
	Annotations map[string]string

	// Until is when the passing of time will make the change out of date. It is zero if that never happens.
	Until time.Time
}

// newChange merges a source's certificates into each of a target's fields.
func newChange(t *target.Target, ca sources.CA, policy Policy, now time.Time) Change {
	current := ca.Certificates
	if usable := policy.Distrust.removeFrom(current.Unexpired(now)); len(usable) < len(current) {
		current = usable // Unless a certificate is left out, all the source's targets share one slice.
	}
	c := Change{Result: target.Content{Fields: slices.Clone(t.Fields), OtherSize: t.OtherSize},
		Trust: policy.Previous.next(current, now)}
	due := bundle.Policy{Retention: policy.Retention, Unused: policy.Unused, Retirements: policy.Previous.retirementsWith(t)}
	allowed := due
	allowed.Hold = policy.AddOnly || ca.Broken > 0 // A block that cannot be read may be a certificate that is still in use.
	restorable := policy.Previous.restorable(t, current, now)

	var wanted bundle.Set
	for i, f := range t.Fields {
		// A configuration's entries nearly always hold the same bundle, so they share one merge.
		if i == 0 || !f.Certificates.Equal(t.Fields[i-1].Certificates) {
			held := f.Certificates
			if policy.Previous.wasReset(f, t.Managers.EditedByHand(), c.Trust, now) {
				held = held.Without(restorable).Union(restorable) // In the order in which they were retired.
			}
			wanted = c.merge(policy.Distrust.removeFrom(held), due, allowed, now)
		}
		c.setField(i, wanted)
	}
	if len(c.Trust.Retirements) == 0 {
		c.Trust.Retirements = nil // An empty map for each target would waste memory.
	}
	c.setAnnotation(t, RetiredAnnotation, encodeRetirements(c.Trust.Retirements))
	return c
}

// merge returns the certificates that a field should hold under the allowed policy. That policy may put off removals that
// the due policy asks for, and merge records those certificates in c.Overdue.
func (c *Change) merge(held bundle.Set, due, allowed bundle.Policy, now time.Time) bundle.Set {
	current := c.Trust.Current
	merged := bundle.Merge(held, current, allowed, now)
	if allowed.Hold {
		unhindered := bundle.Merge(held, current, due, now)
		c.Overdue = unionWithoutCopy(c.Overdue, merged.Certificates.Without(unhindered.Certificates).Unexpired(now))
		c.Until = Earliest(c.Until, unhindered.Until)
	}
	maps.Copy(c.Trust.Retirements, merged.Retirements)
	c.Trust.Retired = unionWithoutCopy(c.Trust.Retired, merged.Certificates.Without(current))
	c.Evicted = unionWithoutCopy(c.Evicted, merged.Evicted)
	c.Until = Earliest(c.Until, merged.Until)
	if len(merged.Certificates) == len(current) {
		return current
	}
	return merged.Certificates
}

// unionWithoutCopy returns the union of two sets. Unlike Union, it copies nothing if either set adds nothing to the other.
func unionWithoutCopy(set, more bundle.Set) bundle.Set {
	if len(set) == 0 {
		return more
	}
	more = more.Without(set)
	if len(more) == 0 {
		return set
	}
	return slices.Concat(set, more)
}

// setField adds an edit of the field at index, unless the field already holds exactly the given certificates.
func (c *Change) setField(index int, certificates bundle.Set) {
	f := &c.Result.Fields[index]
	added, dropped := certificates.Without(f.Certificates), f.Certificates.Without(certificates)
	if len(added) == len(certificates) {
		added = certificates // Keep the slice that other targets share, and not a copy.
	}
	if f.Clean && len(added)+len(dropped) == 0 {
		return
	}
	c.Added = unionWithoutCopy(c.Added, added)
	c.Dropped = unionWithoutCopy(c.Dropped, dropped)
	c.RemovesOtherPEM = c.RemovesOtherPEM || !f.Clean
	f.Certificates, f.Clean, f.Empty, f.Other = certificates, true, false, nil
	c.Edits = append(c.Edits, *f)
}

// setAnnotation makes the change set an annotation, or remove the annotation if value is empty. It does nothing if the
// target already has that value.
func (c *Change) setAnnotation(t *target.Target, key, value string) {
	if stored, present := t.Annotations[key]; value == stored && present == (value != "") {
		return
	}
	if c.Annotations == nil {
		c.Annotations = map[string]string{}
	}
	c.Annotations[key] = value
}

// Restored returns the retired CAs that the change puts back into a field.
func (c Change) Restored() bundle.Set {
	return c.Added.Without(c.Trust.Current)
}

// Needed reports whether there is anything to write.
func (c Change) Needed() bool {
	return len(c.Edits)+len(c.Annotations) > 0
}

// Withdraws reports whether the change removes an unexpired certificate, which a server could still depend on.
func (c Change) Withdraws(now time.Time) bool {
	return len(c.Dropped.Unexpired(now)) > 0
}

// Earliest returns the earliest of the times that are not zero.
func Earliest(times ...time.Time) time.Time {
	var first time.Time
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// EvictionWarning returns the warning for a change that evicts an unexpired CA, or nil.
func EvictionWarning(c Change) *finding.Finding {
	if len(c.Evicted) == 0 {
		return nil
	}
	return finding.New(finding.RetiredCALimit, bundle.MaxRetired, c.Evicted.Describe())
}
