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

// report is what -o json prints.
type report struct {
	OK        bool              `json:"ok"`
	Time      time.Time         `json:"time"`
	Server    string            `json:"server"`
	Context   string            `json:"context"`
	Workloads int               `json:"workloads"`
	Problems  []item            `json:"problems"`
	More      bool              `json:"more,omitempty"`
	Undecided []item            `json:"undecided,omitempty"`
	Notes     []item            `json:"notes,omitempty"`
	Order     []coldstart.Stage `json:"order,omitempty"`
	// Excluded counts the findings on the targets that --exclude names.
	Excluded      int      `json:"excluded,omitempty"`
	NotChecked    []string `json:"notChecked,omitempty"`
	MissingRights []string `json:"missingRights,omitempty"`

	survey coldstart.Survey
	rights []finding.Right
}

type item struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Webhook string `json:"webhook"`
	sources.Refusal
	Evidence []string `json:"evidence,omitempty"`
	Commands []string `json:"commands,omitempty"`
	HeldUp   int      `json:"heldUp"`
}

// newReport leaves out the findings on excluded targets. Their webhooks still stand in the way of others, as in the daemon's audit.
func newReport(analysis *coldstart.Analysis, inventory workload.Inventory, excluded target.Exclusions) report {
	s, leftOut := analysis.Survey(), 0
	for _, items := range []*[]coldstart.Item{&s.Problems, &s.Undecided, &s.Notes} {
		kept := slices.DeleteFunc(*items, func(i coldstart.Item) bool { return excluded.Has(i.Target.Kind, i.Target.Key.Name) })
		*items, leftOut = kept, leftOut+len(*items)-len(kept)
	}
	r := report{
		Excluded: leftOut,
		survey:   s, Problems: itemsOf(s.Problems), Undecided: itemsOf(s.Undecided), Notes: itemsOf(s.Notes),
		Workloads: len(inventory.Workloads),
		rights:    inventory.Gaps.MissingRights, MissingRights: finding.RightNames(inventory.Gaps.MissingRights),
	}
	for _, resource := range inventory.Gaps.Failed {
		r.NotChecked = append(r.NotChecked, "The "+resource+" could not be read.")
	}
	r.More = analysis.More
	if !inventory.Gaps.Any() && leftOut == 0 {
		r.Order = s.Order
	}
	return r
}

func itemsOf(found []coldstart.Item) []item {
	items := make([]item, len(found))
	for i, f := range found {
		items[i] = item{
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

func (r report) print(page finding.Page) {
	page.Text(r.verdict())
	for i, stage := range r.Order {
		names := stage.Needed
		if noun := "workload"; stage.Others > 0 {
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

	var items []finding.Item
	add := func(label string, found []coldstart.Item) {
		for _, f := range found {
			items = append(items, finding.Item{Target: f.Target.Kind.Name() + "/" + f.Target.Key.Name, Label: label, Finding: f.Finding})
		}
	}
	add("Problem", r.survey.Problems)
	add("Not checked", r.survey.Undecided)
	add("Note", r.survey.Notes)
	page.Findings(items)

	closing := r.NotChecked
	if r.More {
		closing = append(closing, "There are more cycles. Apply these patches in order, and run it again.")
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

func (r report) verdict() string {
	switch {
	case len(r.Problems) > 0:
		return "The cluster would not come back if every Pod stopped: " + text.Count(len(r.Problems), "problem") + "."
	case r.isIncomplete():
		return "It is not known whether the cluster would come back if every Pod stopped."
	case r.Excluded > 0:
		return "Apart from the excluded targets, nothing was found that would keep the cluster from coming back."
	case len(r.Order) == 0:
		return "The cluster has no workload to start."
	}
	return "The cluster would come back if every Pod stopped, in this order:"
}

// isIncomplete reports whether something could not be read or decided.
func (r report) isIncomplete() bool {
	return r.More && len(r.Problems) == 0 || len(r.Undecided)+len(r.NotChecked)+len(r.MissingRights) > 0
}
