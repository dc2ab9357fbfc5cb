package installed

import (
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/lease"
)

func TestWhoseSettingsAreInForce(t *testing.T) {
	ours, theirs := types.NamespacedName{Namespace: "a", Name: "ours"}, types.NamespacedName{Namespace: "b", Name: "theirs"}
	settings := &lease.Settings{}
	leadingState := lease.State{Key: ours, Settings: settings, Leader: &lease.Leader{Settings: settings}}
	idleState, rivalState := lease.State{Key: ours, Settings: settings}, lease.State{Key: theirs, Leader: &lease.Leader{}}
	swappedState := lease.State{Key: theirs, Settings: settings, Announcer: "theirs-5d-x_1"}
	deploy := func(key types.NamespacedName, replicas int32, unreadable error) deployment {
		return deployment{
			Record:   Record{Kind: KindDeployment, Key: key, Lease: key, Settings: settings, Unreadable: unreadable, account: key},
			replicas: replicas, fromOurChart: key == ours,
		}
	}
	for name, c := range map[string]struct {
		leases        []lease.State
		deployments   []deployment
		from, account string
		doubt         bool
	}{
		"a leader's, with its Deployment's account":       {leases: []lease.State{leadingState}, deployments: []deployment{deploy(ours, 1, nil)}, from: "Lease a/ours", account: "ours"},
		"a Deployment's before the last leader's":         {leases: []lease.State{idleState}, deployments: []deployment{deploy(ours, 0, nil)}, from: "Deployment a/ours", account: "ours"},
		"the last leader's beside cert-manager's":         {leases: []lease.State{idleState, rivalState}, deployments: []deployment{deploy(theirs, 1, nil)}, from: "Lease a/ours"},
		"none of cert-manager's injector while it leads":  {leases: []lease.State{rivalState}, deployments: []deployment{deploy(theirs, 1, nil)}},
		"nor when it is scaled to 0":                      {deployments: []deployment{deploy(theirs, 0, nil)}},
		"those of its chart if no Pod of that has run":    {deployments: []deployment{deploy(theirs, 1, nil)}, from: "Deployment b/theirs", account: "theirs"},
		"or if that has our image":                        {leases: []lease.State{swappedState}, deployments: []deployment{deploy(theirs, 1, nil)}, from: "Deployment b/theirs", account: "theirs"},
		"the last leader's, in doubt, for unknown flags":  {leases: []lease.State{idleState}, deployments: []deployment{deploy(ours, 1, errors.New("no"))}, from: "Lease a/ours", account: "ours", doubt: true},
		"none, in doubt, of two that are equally likely ": {leases: []lease.State{idleState, swappedState}, doubt: true},
	} {
		var all Injectors
		for _, state := range c.leases {
			all.Confirmed = append(all.Confirmed, leaseRecord(state))
		}
		for _, d := range c.deployments {
			all.Confirmed = append(all.Confirmed, d.record(c.leases))
		}
		slices.SortFunc(all.Confirmed, compare)
		if f, doubt := all.InForce(); f.From != c.from || f.Account.Name != c.account || (doubt != nil) != c.doubt {
			t.Errorf("%s: got %+v, and the doubt %v", name, f, doubt)
		}
	}
}

func TestOnlyALiftOnTheDaemonsOwnLeaseEndsAnothersRevocation(t *testing.T) {
	a, b := strings.Repeat("a", 64), strings.Repeat("b", 64)
	own, other := types.NamespacedName{Name: "own"}, types.NamespacedName{Name: "other"}
	all := Injectors{Confirmed: Records{
		{Lease: own, Revoked: lease.ParseFingerprints(a), lifted: lease.Lifted{b}},
		{Lease: other, Revoked: lease.ParseFingerprints(b), lifted: lease.Lifted{a}},
	}}
	if got := all.revoked(own); !got.Equal(lease.ParseFingerprints(a)) {
		t.Errorf("%v is revoked", sets.List(got))
	}
}

func TestARevocationIsUnflaggedOnlyIfNoConfirmedRecordFlagsIt(t *testing.T) {
	a, b := strings.Repeat("a", 64), strings.Repeat("b", 64)
	onLease := Record{Kind: KindLease, Key: types.NamespacedName{Namespace: "ns", Name: "own"}, Revoked: lease.ParseFingerprints(a, b)}
	flagging := func(items ...string) Record {
		return Record{Kind: KindDeployment, Revoked: lease.ParseFingerprints(items...), Flagged: lease.ParseFingerprints(items...)}
	}
	for name, c := range map[string]struct {
		all  Injectors
		want string
	}{
		"no flag":                       {Injectors{Confirmed: Records{onLease}}, "Lease ns/own records " + a + ", " + b + " as revoked"},
		"a flag for one":                {Injectors{Confirmed: Records{onLease, flagging(a)}}, "Lease ns/own records " + b + " as revoked"},
		"a flag for each":               {Injectors{Confirmed: Records{onLease, flagging(a, b)}}, ""},
		"a tenant's Deployment":         {Injectors{Confirmed: Records{onLease, flagging(a)}, Unconfirmed: Records{flagging(b)}}, "Lease ns/own records " + b + " as revoked"},
		"a Lease that a tenant can own": {Injectors{Unconfirmed: Records{onLease}}, ""},
	} {
		if got, _, _ := strings.Cut(strings.Join(c.all.UnflaggedRevocations(), " "), ", which"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
