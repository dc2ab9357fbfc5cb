package installed

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/text"
)

// The kinds of object that describe an injector.
const (
	KindLease      = "Lease"
	KindDeployment = "Deployment"
)

// rank orders the records by how likely each is to have the settings of the daemon that the user means.
type rank int

const (
	leading rank = iota
	deployed
	scaledToZero
	lastLeader
	// certManagerLabels is the rank of a Deployment of cert-manager's chart, which may have either injector's image.
	certManagerLabels
	noSettings
)

// Record is what one Lease or Deployment says of an injector.
type Record struct {
	Kind string
	Key  types.NamespacedName
	// Settings is nil for the Lease of cert-manager's injector. Unreadable says why the settings of a Deployment are incomplete.
	Settings   *lease.Settings
	Unreadable error
	// Revoked has every fingerprint that the object revokes. Flagged has the fingerprints that a running or deployed daemon
	// has in --distrust.
	Revoked, Flagged lease.Fingerprints
	// Lease is the object itself, or the Lease that the Deployment's replicas use.
	Lease types.NamespacedName
	// Leader is nil unless the object is a Lease that is held.
	Leader *lease.Leader

	rank   rank
	lifted lease.Lifted
	// account is a Deployment's ServiceAccount.
	account types.NamespacedName
}

func leaseRecord(s lease.State) Record {
	r := Record{
		Kind: KindLease, Key: s.Key, Lease: s.Key, Settings: s.Settings, Revoked: s.Revoked, Leader: s.Leader, lifted: s.Lifted, rank: noSettings,
	}
	switch {
	case s.Leader != nil && s.Leader.IsOurs():
		r.rank, r.Flagged, r.Revoked = leading, s.Flagged, s.Revoked.Union(s.Flagged)
	case s.Settings != nil:
		r.rank = lastLeader
	}
	return r
}

// String returns the kind and the name, such as "Lease cainjector/cainjector".
func (r Record) String() string {
	return r.Kind + " " + r.Key.String()
}

// IsOurs reports whether the record is known to describe a cainjector, and not cert-manager's injector.
func (r Record) IsOurs() bool {
	return r.rank < certManagerLabels
}

// compare orders records by their rank.
func compare(a, b Record) int {
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.String(), b.String()))
}

// Records is a list of records.
type Records []Record

// Where returns the records that match.
func (all Records) Where(match func(Record) bool) Records {
	return slices.DeleteFunc(slices.Clone(all), func(r Record) bool { return !match(r) })
}

// Ignored returns the sentence that says why unconfirmed records were not used.
func (all Records) Ignored() string {
	return "Ignored " + all.String() + ", which could not be confirmed as belonging to an installed injector."
}

// String names the first few records, and counts the rest.
func (all Records) String() string {
	names := make([]string, len(all))
	for i, r := range all {
		names[i] = r.String()
	}
	return text.List(names)
}
