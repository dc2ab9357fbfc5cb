package injector

import (
	"maps"
	"slices"
	"time"

	"github.com/cainjector/cainjector/pkg/bundle"
)

// change is the difference between what a target holds and what it should.
type change struct {
	// edits are the fields that need a new value, with the certificates that they should hold.
	edits []field
	// result is the target's content after the edits.
	result content
	// added and dropped are the certificates that enter or leave any field.
	added, dropped bundle.Set
	// scrubs is true if a PEM block that is no certificate leaves a field.
	scrubs bool

	// retired is the value that RetiredAnnotation should have, and reclocks is true if it has another.
	retired  string
	reclocks bool

	// until is when time alone will make this out of date, or zero.
	until time.Time
}

// newChange merges a source's certificates into each of a target's fields.
func newChange(t *target, source bundle.Set, policy bundle.Policy, now time.Time) change {
	c := change{result: content{fields: slices.Clone(t.fields)}}
	retirements := bundle.Retirements{}
	for i, f := range t.fields {
		merged := bundle.Merge(f.certificates, source, policy, now)
		maps.Copy(retirements, merged.Retirements)
		c.until = earliest(c.until, merged.Until)

		added, dropped := merged.Certificates.Without(f.certificates), f.certificates.Without(merged.Certificates)
		if f.clean && len(added)+len(dropped) == 0 {
			continue
		}
		c.added, c.dropped, c.scrubs = c.added.Union(added), c.dropped.Union(dropped), c.scrubs || !f.clean
		f.certificates, f.clean = merged.Certificates, true
		c.edits = append(c.edits, f)
		c.result.fields[i] = f
	}

	stored, present := t.annotations[RetiredAnnotation]
	c.retired = encodeRetirements(retirements)
	c.reclocks = c.retired != stored || present && c.retired == ""
	return c
}

// needed reports whether there is anything to write.
func (c change) needed() bool {
	return len(c.edits) > 0 || c.reclocks
}

// withdraws reports whether a certificate that could still be in use would lose its trust.
func (c change) withdraws(now time.Time) bool {
	return len(c.dropped.Unexpired(now)) > 0
}

// earliest returns the first of the times that are not zero.
func earliest(times ...time.Time) time.Time {
	var first time.Time
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
