package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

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
	if ours := slices.DeleteFunc(slices.Clone(leaders), func(l lease.Leader) bool { return !l.IsOurs() }); len(ours) > 1 {
		sentences = append(sentences, "As there are several, the settings of none are used.")
	}
	return strings.Join(sentences, " ")
}

const maxNameLength = 63

// setLeases names an unconfirmed lease on the page only if believing that lease could change the report.
func (r *report) setLeases(leases lease.Leases) {
	r.Injectors, r.UnconfirmedLeases = leases.Leaders, leases.UnconfirmedNames()
	for _, l := range leases.Unconfirmed {
		if r.dependsOn(l) {
			r.ignoredLeases = append(r.ignoredLeases, l.Name)
		}
	}
	if leases.RBACUnread && len(r.ignoredLeases) > 0 {
		r.rights = append(r.rights, lease.BindingsRight)
	}
	r.MissingRights = finding.RightNames(r.rights)
}

// dependsOn reports whether a lease's holder, revocations or settings could bear on the report.
func (r *report) dependsOn(l lease.Unconfirmed) bool {
	holdsRevoked := func(s inspect.Item) bool {
		d := s.Decision
		return d.Target != nil && d.Target.Managed && len(plan.Distrust(l.Revoked).Among(d.Target.Certificates().Union(d.Plan.Added))) > 0
	}
	notInjected := func(s inspect.Item) bool { return s.State == plan.StateOutOfDate || s.State == plan.StateRefused }
	// The settings of the last leader count only while no injector leads.
	bySettings := len(r.Injectors) == 0 && (l.DeclaresKinds || r.count(notInjected) > 0)
	return l.Held || len(r.Trusting) > 0 || r.count(holdsRevoked) > 0 || bySettings
}
