package bundle

import (
	"cmp"
	"slices"
	"time"
)

// MaxRetired is the most retired certificates that a field keeps.
const MaxRetired = 32

// Retirements records when certificates were first seen to have left their source.
type Retirements map[Fingerprint]time.Time

// Policy says what becomes of a field's certificates that are not in its source.
type Policy struct {
	Retention Retention
	// Retirements are the times that the previous Merge returned.
	Retirements Retirements
	// Unused lists the certificates that no server depends on. Only RetainUntilUnused heeds it.
	Unused Set
	// Hold makes Merge start no retention period, and remove only the certificates that exceed MaxRetired. Set it when the
	// source may be incomplete.
	Hold bool
}

// Merged is what a field should hold.
type Merged struct {
	// Certificates lists the retired certificates, oldest first, and then the source's.
	Certificates Set
	// Retirements has the time of retirement of each certificate that is retained for a fixed period.
	Retirements Retirements
	// Evicted lists the unexpired certificates that the retention would keep, and that are dropped to stay within
	// MaxRetired.
	Evicted Set
	// Until is when time alone will next change the result. It is zero if time never will.
	Until time.Time
}

// Merge returns the source's unexpired certificates together with the field's certificates that the policy retains. A source
// with no unexpired certificate changes nothing, so a field is never emptied.
func Merge(field, source Set, policy Policy, now time.Time) Merged {
	current := source.Unexpired(now)
	retired := field.Without(current)
	hold := policy.Hold || len(current) == 0
	if !hold {
		retired = slices.DeleteFunc(retired, func(c Certificate) bool { return policy.retentionEnded(c, now) })
	}
	excess := 0
	if len(current) > 0 {
		excess = max(0, len(retired)-MaxRetired)
	}
	if !hold || excess > 0 {
		policy.sortOldestFirst(retired, field, now)
	}
	evicted, retired := retired[:excess], retired[excess:]

	merged := Merged{Certificates: slices.Concat(retired, current), Retirements: Retirements{}, Evicted: evicted.Unexpired(now)}
	for _, c := range merged.Certificates {
		if !c.Expired(now) {
			merged.changesAt(c.NotAfter)
		}
	}
	if !policy.Retention.finite {
		return merged
	}
	for _, c := range retired {
		if !hold {
			since := policy.retiredAt(c, now)
			merged.Retirements[c.Fingerprint] = since
			merged.changesAt(since.Add(policy.Retention.period))
		} else if since, ok := policy.Retirements[c.Fingerprint]; ok {
			merged.Retirements[c.Fingerprint] = since
		}
	}
	return merged
}

func (m *Merged) changesAt(t time.Time) {
	if m.Until.IsZero() || t.Before(m.Until) {
		m.Until = t
	}
}

// retentionEnded reports whether a retired certificate is due to be removed.
func (p Policy) retentionEnded(c Certificate, now time.Time) bool {
	return c.Expired(now) || p.Retention.untilUnused && p.Unused.Has(c) ||
		p.Retention.finite && now.Sub(p.retiredAt(c, now)) >= p.Retention.period
}

// sortOldestFirst puts a field's retired certificates in the order in which they are evicted.
func (p Policy) sortOldestFirst(retired, field Set, now time.Time) {
	// The source's certificates are written last, so the field's last certificate is the CA that was in use until now. That
	// CA must be evicted last, however long ago it was issued.
	isLast := func(c Certificate) bool { return c.Fingerprint == field[len(field)-1].Fingerprint }
	slices.SortStableFunc(retired, func(a, b Certificate) int {
		if p.Retention.untilUnused { // No times are recorded, so the field's order is all that says which was retired later.
			return falseFirst(!a.Expired(now), !b.Expired(now))
		}
		return cmp.Or(
			falseFirst(!a.Expired(now), !b.Expired(now)),
			p.retiredAt(a, now).Compare(p.retiredAt(b, now)),
			falseFirst(isLast(a), isLast(b)),
			a.NotBefore.Compare(b.NotBefore),
		)
	})
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// retiredAt returns when a certificate was retired. It returns now if no time is recorded, or the recorded time is in the
// future.
func (p Policy) retiredAt(c Certificate, now time.Time) time.Time {
	if since, ok := p.Retirements[c.Fingerprint]; ok && since.Before(now) {
		return since
	}
	return now
}
