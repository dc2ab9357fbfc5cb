package preflight

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/sources"
)

// preflightReport is what -o json prints.
type preflightReport struct {
	OK        bool      `json:"ok"`
	Time      time.Time `json:"time"`
	Server    string    `json:"server"`
	Context   string    `json:"context"`
	Webhooks  int       `json:"webhooks"`
	Workloads int       `json:"workloads"`
	// Assumed has a clause on each thing that the result takes for granted.
	Assumed   []string          `json:"assumed"`
	Problems  []reportedFinding `json:"problems"`
	More      bool              `json:"more,omitempty"`
	Undecided []reportedFinding `json:"undecided,omitempty"`
	Notes     []reportedFinding `json:"notes,omitempty"`
	Order     []coldstart.Stage `json:"order,omitempty"`
	// Excluded counts the findings on the targets that --exclude names, and Accepted the findings that --accept names.
	Excluded      int      `json:"excluded,omitempty"`
	Accepted      int      `json:"accepted,omitempty"`
	NotChecked    []string `json:"notChecked,omitempty"`
	MissingRights []string `json:"missingRights,omitempty"`

	survey coldstart.Survey
	rights []finding.Right
	// hasGaps is true if something could not be read, and hidesDeadlock if a problem or an undecided finding was left out.
	hasGaps, hidesDeadlock bool
}

type reportedFinding struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Webhook string `json:"webhook"`
	sources.Refusal
	Evidence []string `json:"evidence,omitempty"`
	Commands []string `json:"commands,omitempty"`
	HeldUp   int      `json:"heldUp"`
}

// leaveOut removes the matching findings from the lists, and counts the removed findings.
func leaveOut(matches func(coldstart.WebhookFinding) bool, lists ...*[]coldstart.WebhookFinding) (count int) {
	for _, list := range lists {
		count += len(*list)
		*list = slices.DeleteFunc(*list, matches)
		count -= len(*list)
	}
	return count
}

// newReport builds the report, without the findings that are excluded or accepted. The webhooks of those findings still
// block other workloads, as they do in the daemon's audit.
func newReport(
	analysis *coldstart.Analysis, inventory workload.Inventory, excluded target.Exclusions, accepted target.Acceptances,
) preflightReport {
	s := analysis.Survey()
	deadlocks, lists := len(s.Problems)+len(s.Undecided), []*[]coldstart.WebhookFinding{&s.Problems, &s.Undecided, &s.Notes}
	excludedCount := leaveOut(func(i coldstart.WebhookFinding) bool { return excluded.Has(i.Target.Kind, i.Target.Key.Name) }, lists...)
	acceptedCount := leaveOut(func(i coldstart.WebhookFinding) bool {
		return accepted.Has(i.Finding, i.Target.Kind.Name(), i.Target.Key)
	}, lists...)
	rights := slices.Concat(inventory.Gaps.MissingRights, inventory.ReferenceRights, inventory.GrantRights)
	r := preflightReport{
		Webhooks: s.Webhooks, Workloads: len(inventory.Workloads), Assumed: assumptions(s, inventory),
		Excluded: excludedCount, Accepted: acceptedCount, More: analysis.More,
		Problems: itemsOf(s.Problems), Undecided: itemsOf(s.Undecided), Notes: itemsOf(s.Notes), MissingRights: finding.RightNames(rights),
		survey: s, rights: rights, hasGaps: inventory.Gaps.Any(), hidesDeadlock: len(s.Problems)+len(s.Undecided) < deadlocks,
	}
	for _, resource := range inventory.Gaps.Failed {
		r.NotChecked = append(r.NotChecked, "The "+resource+" could not be read.")
	}
	if !r.isIncomplete() && !r.hidesDeadlock {
		r.Order = s.Order
	}
	return r
}

// assumptions lists what an analysis takes for granted.
func assumptions(s coldstart.Survey, inventory workload.Inventory) []string {
	assumed := []string{
		"every Pod stops and every Node is replaced, while the control plane stays up",
		"a webhook works once its Pods are ready",
		"no Pod waits for DNS, a volume, an image or another workload",
	}
	if len(s.AssumedUp) > 0 {
		assumed = append(assumed, "the servers of "+text.List(s.AssumedUp)+" stay up")
	}
	if len(inventory.ReferenceRights) > 0 {
		assumed = append(assumed, "the Secrets and other objects that the servers' Pods refer to exist, which you may not check")
	}
	if len(inventory.GrantRights) > 0 {
		assumed = append(assumed, "no server has to write what another webhook guards, which you may not check")
	}
	return assumed
}

func itemsOf(found []coldstart.WebhookFinding) []reportedFinding {
	items := make([]reportedFinding, len(found))
	for i, f := range found {
		items[i] = reportedFinding{
			Kind:     f.Target.Kind.Name(),
			Name:     f.Target.Key.Name,
			Webhook:  f.Entries[0],
			Refusal:  *f.Refusal(),
			Evidence: f.Evidence,
			HeldUp:   f.HeldUp,
		}
		for _, command := range f.Fix.Commands {
			items[i].Commands = append(items[i].Commands, command.String())
		}
	}
	return items
}

func (r preflightReport) print(page finding.Page) {
	page.Text(r.verdict())
	page.Text("Assumed: " + strings.Join(r.Assumed, "; ") + ".")
	if len(r.Order) > 0 {
		page.Text("")
		page.Text("The workloads would start in this order:")
	}
	for i, stage := range r.Order {
		names := stage.Needed
		if stage.Others > 0 {
			noun := "workload"
			if len(names) > 0 {
				noun = "other workload"
			}
			names = append(slices.Clip(names), text.Count(stage.Others, noun))
		}
		line := fmt.Sprintf("%d. %s.", i+1, strings.Join(names, ", "))
		if len(stage.Webhooks) > 0 {
			line += " Then calls pass to " + strings.Join(stage.Webhooks, ", ") + "."
		}
		page.Text(line)
	}

	var items []finding.LabeledFinding
	add := func(label string, found []coldstart.WebhookFinding) {
		for _, f := range found {
			items = append(items, finding.LabeledFinding{Target: f.Target.Kind.Name() + "/" + f.Target.Key.Name, Label: label, Finding: f.Finding})
		}
	}
	add("Problem", r.survey.Problems)
	add("Undecided", r.survey.Undecided)
	add("Note", r.survey.Notes)
	page.Findings(items)

	closing := r.NotChecked
	if slices.ContainsFunc(slices.Concat(r.survey.Problems, r.survey.Undecided), func(i coldstart.WebhookFinding) bool { return i.BacksOff }) {
		closing = append(closing, "The patches also work after the deadlock has happened. "+finding.ReplicaSetBackOff+".")
	}
	if r.More {
		closing = append(closing, "There are more cycles. Apply these patches in order, and run preflight again.")
	}
	if r.Accepted > 0 {
		closing = append(closing, "--accept left out "+text.Count(r.Accepted, "finding")+".")
	}
	if r.Excluded > 0 {
		closing = append(closing, "--exclude left out "+text.Count(r.Excluded, "finding")+".")
	}
	if len(r.MissingRights) > 0 {
		closing = append(closing, finding.MissingRights(r.rights))
	}
	if len(closing) > 0 {
		page.Text("")
		page.Text(strings.Join(closing, " "))
	}
}

// verdict returns the report's first sentence, which claims only what the analysis has shown.
func (r preflightReport) verdict() string {
	const unknown = "It is not known whether the cluster would come back from a cold start"
	among := " among " + text.Count(r.Webhooks, "webhook") + " and " + text.Count(r.Workloads, "workload")
	switch {
	case len(r.Problems) > 0:
		return "The cluster would not come back from a cold start: " + text.Count(len(r.Problems), "problem") + among + "."
	case r.hasGaps:
		return unknown + ", since not everything could be read."
	case r.More && len(r.Undecided) == 0:
		return unknown + ", since it has more cycles than one run follows."
	case r.isIncomplete():
		return unknown + ": " + text.Count(len(r.Undecided), "undecided finding") + among + "."
	case r.hidesDeadlock:
		return "Apart from what was accepted or excluded, no deadlock was found" + among + "."
	}
	return "No deadlock was found" + among + "."
}

// isIncomplete reports whether something could not be read or decided.
func (r preflightReport) isIncomplete() bool {
	return r.More && len(r.Problems) == 0 || len(r.Undecided) > 0 || r.hasGaps
}
