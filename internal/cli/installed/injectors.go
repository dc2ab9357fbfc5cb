package installed

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// maxErrorLength is the most that is quoted of the mistakes in a Deployment's flags.
const maxErrorLength = 400

// Injectors is what the Leases and the Deployments of a cluster say. The records are in the order of their rank.
type Injectors struct {
	// Unconfirmed are the records that a tenant could have written.
	Confirmed, Unconfirmed Records
	// LeasesUnread and DeploymentsUnread are true if the user may not list that resource. RBACUnread is true if some record
	// is unconfirmed only because the user may not read RBAC.
	LeasesUnread, DeploymentsUnread, RBACUnread bool

	flags Flags
}

// Leaders returns the injectors that hold a confirmed Lease. The result is nil only if the user may not list Leases.
func (all Injectors) Leaders() []lease.Leader {
	if all.LeasesUnread {
		return nil
	}
	leaders := []lease.Leader{}
	for _, r := range all.Confirmed.Where(isHeld) {
		leaders = append(leaders, *r.Leader)
	}
	return leaders
}

// NoneHeld reports whether it is known that no injector holds a Lease, confirmed or not.
func (all Injectors) NoneHeld() bool {
	return !all.LeasesUnread && !slices.ContainsFunc(slices.Concat(all.Confirmed, all.Unconfirmed), isHeld)
}

func isHeld(r Record) bool { return r.Leader != nil }

// InForce is what a command plans with, in order to agree with the daemon.
type InForce struct {
	// Settings is nil if there is no daemon, or it is unclear which daemon is meant. From names the object that has the
	// settings.
	Settings *lease.Settings
	From     string
	// FromLeader is true if the settings come from the Lease of a cainjector that leads.
	FromLeader bool
	// Account is the daemon's ServiceAccount, if that is known.
	Account types.NamespacedName
	Revoked []bundle.Fingerprint
}

// InForce returns the settings of the cainjector that leads, or else of the cainjector that is deployed, or else of the
// cainjector that last led. Every confirmed revocation counts. An error says why the settings may not be the daemon's, and
// comes with the next best settings.
func (all Injectors) InForce() (InForce, error) {
	chosen, doubt := all.choose()
	f := InForce{Revoked: sets.List(all.revoked(chosen.Lease))}
	if chosen.Settings == nil {
		return f, doubt
	}
	f.Settings, f.From, f.FromLeader, f.Account = chosen.Settings, chosen.String(), chosen.rank == leading, chosen.account
	deployment := all.Confirmed.Where(func(r Record) bool { return r.Kind == KindDeployment && r.IsOurs() && r.Lease == chosen.Lease })
	if chosen.Kind == KindLease && len(deployment) == 1 {
		f.Account = deployment[0].account
	}
	return f, doubt
}

func (all Injectors) choose() (chosen Record, doubt error) {
	candidates := all.Confirmed.Where(func(r Record) bool { return r.rank != noSettings })
	switch asked := all.flags.settingsFrom; asked {
	case noInjector:
		return Record{}, nil
	case "":
	default:
		candidates = candidates.Where(func(r Record) bool { return r.Key.String() == asked })
		if len(candidates) == 0 {
			return Record{}, errors.Errorf("--settings-from is %s, which is not a confirmed Lease or Deployment with settings", text.Quote(asked))
		}
	}
	if len(candidates) == 0 {
		return Record{}, nil
	}

	best := candidates.Where(func(r Record) bool { return r.rank == candidates[0].rank })
	if named := best.Where(func(r Record) bool { return slices.Contains(all.flags.trustedNamespaces, r.Key.Namespace) }); len(named) > 0 {
		best = named
	}
	if len(best) > 1 {
		return Record{}, errors.Errorf("there are several injectors (%s); choose one with --settings-from=NAMESPACE/NAME", best)
	}
	if best[0].Unreadable == nil {
		return best[0], nil
	}
	if last := candidates.Where(func(r Record) bool { return r.Kind == KindLease && r.Key == best[0].Lease }); len(last) > 0 {
		chosen = last[0]
	}
	return chosen, errors.Errorf("the settings of %s cannot be read (%s); give them as flags, with --settings-from=%s",
		best[0], text.Clip(strings.Join(command.Messages(best[0].Unreadable), "; "), maxErrorLength), noInjector)
}

// revoked returns the fingerprints that the confirmed records revoke, for the daemon that uses the Lease own. A lift on that
// Lease also ends the revocations that the daemon would inherit from other Leases.
func (all Injectors) revoked(own types.NamespacedName) lease.Fingerprints {
	var lifted lease.Lifted
	for _, r := range all.Confirmed.Where(func(r Record) bool { return r.Lease == own }) {
		lifted = append(lifted, r.lifted...)
	}
	revoked := lease.Fingerprints{}
	for _, r := range all.Confirmed {
		if r.Lease == own {
			revoked = revoked.Union(r.Revoked)
		} else {
			revoked = revoked.Union(lifted.RemoveFrom(r.Revoked))
		}
	}
	return revoked
}

// Mistakes returns a sentence for each confirmed Lease whose lifted annotation has a malformed item.
func (all Injectors) Mistakes() (sentences []string) {
	for _, r := range all.Confirmed {
		if mistake := r.lifted.Mistake(r.Key.String()); mistake != "" {
			sentences = append(sentences, mistake+".")
		}
	}
	return sentences
}

// HowToSettle names the two flags that settle whether to believe unconfirmed records. Only the user can tell which flag is
// right.
func HowToSettle(unconfirmed Records) string {
	return fmt.Sprintf("if an injector of yours was installed in %s, give --lease-namespace=%[1]s, "+
		"and otherwise --ignore-lease-namespace=%[1]s", unconfirmed[0].Key.Namespace)
}
