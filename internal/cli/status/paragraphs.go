package status

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/injector"
)

// The urgencies of paragraphs.
const (
	failingNow = iota
	// failingInTurn is for what follows from another target's failure.
	failingInTurn
	failingLater
	otherProblem
	warned
	noted
	urgencies
)

// paragraphs returns all that there is to say of some targets, the most urgent first. What only a missing right kept
// from being checked has none, since one line names those rights. Unless all notes are wanted, it returns just
// the reasons of those on targets that are in order.
func paragraphs(statuses []injector.Status, allNotes bool) (_ []finding.Item, folded []string) {
	var byUrgency [urgencies][]finding.Item
	reasons := sets.New[string]()
	for _, s := range statuses {
		add := func(usualLabel string, usualUrgency int, findings ...*finding.Finding) {
			for _, f := range findings {
				label, urgency := usualLabel, usualUrgency
				switch effect := finding.EffectOf(f); {
				case f == nil, f.Rights != nil && !effect.IsFailure():
					continue
				case effect <= finding.Note && urgency == noted && s.Class == inspect.InOrder && !allNotes:
					reasons.Insert(cmp.Or(string(f.Reason), "a Certificate to inject from"))
					continue
				case f.BlockedBy != "":
					urgency = failingInTurn
				case effect.IsFailure():
					urgency = failingNow
				case effect == finding.CallsWillFail:
					urgency = failingLater
				case effect == finding.Unknown, effect == finding.OutOfReach:
					label = "Not checked"
				}
				byUrgency[urgency] = append(byUrgency[urgency], finding.Item{Target: nameOf(s), Label: label, Finding: f})
			}
		}
		found := inspect.FindingsOf(s)
		add("Problem", otherProblem, slices.Concat(found.Servers, found.Calls, found.Trusting, []*finding.Finding{found.Problem})...)
		if s.State == injector.StateUnknown && allNotes {
			add("Holds", otherProblem, listed(s.Certificates)...)
		}
		add("Would add", otherProblem, listed(s.Add)...)
		add("Would drop", otherProblem, listed(s.Drop)...)
		add("Warning", warned, found.Warnings...)
		add("Note", noted, found.Notes...)
		if found.Adopt.Text != "" {
			add("Note", noted, finding.New(finding.CertificateCoversService).FixedBy(found.Adopt))
		}
	}
	return slices.Concat(byUrgency[:]...), sets.List(reasons)
}

// listed has a line for each of the first few certificates.
func listed(certificates []injector.CertificateStatus) (lines []*finding.Finding) {
	for i, c := range certificates {
		if i == text.MaxListed {
			return append(lines, finding.Quote(fmt.Sprintf("%d more", len(certificates)-i)))
		}
		lines = append(lines, finding.Quote(fmt.Sprintf("%s (%s, expires %s)", c.Subject, short(c), c.NotAfter.UTC().Format(time.DateOnly))))
	}
	return lines
}
