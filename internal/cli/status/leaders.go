package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/cainjector/cainjector/internal/cli/installed"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/lease"
	"github.com/cainjector/cainjector/internal/text"
)

// describeLeaders returns the first line of status.
func describeLeaders(leaders []lease.Leader, now time.Time) string {
	if len(leaders) == 0 {
		return "No injector is known to hold a lease."
	}
	var sentences []string
	for _, l := range leaders {
		who := "cert-manager's injector is running"
		if l.IsOurs() {
			who = "cainjector " + text.Clip(l.Version, maxNameLength) + " is leading"
		}
		pod, _, _ := strings.Cut(l.Holder, "_")
		sentences = append(sentences, fmt.Sprintf("%s on %s (lease %s, renewed %s ago).",
			who, text.Clip(pod, maxNameLength), l.Lease, duration.HumanDuration(max(0, now.Sub(l.Renewed)))))
	}
	return strings.Join(sentences, " ")
}

const maxNameLength = 63

// setSettings records whose settings were used, and why they may differ from the daemon's.
func (r *statusReport) setSettings(inForce installed.InForce, doubt error, unknown []string) {
	r.SettingsFrom, r.fromLeader = inForce.From, inForce.FromLeader
	if doubt != nil {
		r.NotChecked = append(r.NotChecked, fmt.Sprintf("The injector's settings are not known: %s.", doubt))
	}
	if len(unknown) > 0 {
		r.NotChecked = append(r.NotChecked, fmt.Sprintf("The leader is newer than this command, which goes on without %s.", text.List(unknown)))
	}
}

// setInjectors records the leaders and the unconfirmed records. The page names an unconfirmed Lease or Deployment only if
// believing it could change the report.
func (r *statusReport) setInjectors(all installed.Injectors) {
	r.Injectors, r.NotChecked = all.Leaders(), append(r.NotChecked, all.Mistakes()...)
	for _, record := range all.Unconfirmed {
		if record.Kind == installed.KindLease {
			r.UnconfirmedLeases = append(r.UnconfirmedLeases, record.Key.String())
		}
		named := slices.ContainsFunc(r.unconfirmed, func(other installed.Record) bool { return other.Lease == record.Lease })
		if !named && r.dependsOn(record) {
			r.unconfirmed = append(r.unconfirmed, record)
		}
	}
	if all.RBACUnread && len(r.unconfirmed) > 0 {
		r.rights = append(r.rights, installed.BindingsRight)
	}
	r.MissingRights = finding.RightNames(r.rights)
}

// dependsOn reports whether a record's holder, revocations or settings could change the report.
func (r *statusReport) dependsOn(record installed.Record) bool {
	holdsRevoked := func(s inspect.TargetStatus) bool {
		d := s.Decision
		return d.Target != nil && d.Target.Managed && len(record.Revoking(d.Target.Certificates().Union(d.Plan.Added))) > 0
	}
	notInjected := func(s inspect.TargetStatus) bool {
		return s.State == plan.StateOutOfDate || s.State == plan.StateRefused
	}
	// The settings of an injector that does not lead count only while no cainjector leads.
	bySettings := record.IsOurs() &&
		(len(r.Trusting) > 0 || !r.fromLeader && (len(record.Settings.ExtraKinds) > 0 || r.count(notInjected) > 0))
	return record.Leader != nil || r.count(holdsRevoked) > 0 || bySettings
}
