package status

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/text"
)

// The urgencies of paragraphs, the most urgent first.
const (
	failingNow = iota
	// failingInTurn is the urgency of a failure that another target's failure causes.
	failingInTurn
	failingLater
	otherProblem
	warned
	noted
	urgencies
)

// paragraphs returns the findings to print for the targets, the most urgent first. It leaves out the findings that only name
// a missing right, since one line lists those rights.
//
// Unless allNotes is true, it also leaves out the notes on targets that are in order, and the note on insecureSkipTLSVerify.
// It returns the reasons of those notes in folded.
func paragraphs(statuses []inspect.TargetStatus, allNotes bool) (_ []finding.LabeledFinding, folded []string) {
	var byUrgency [urgencies][]finding.LabeledFinding
	reasons := sets.New[string]()
	for _, s := range statuses {
		add := func(label string, urgency int, findings ...*finding.Finding) {
			for _, f := range findings {
				byUrgency[urgency] = append(byUrgency[urgency], finding.LabeledFinding{Target: s.Path(), Label: label, Finding: f})
			}
		}
		for _, f := range s.Verdict.Faults {
			switch foldable := !allNotes && (s.Class == inspect.InOrder || s.Class == inspect.Accepted || f.Is(finding.InsecureSkipTLSVerify)); {
			case f.Effect == finding.Excluded, f.Rights != nil && !f.Effect.IsFailure():
			case f.Effect == finding.Suggestion && foldable:
				reasons.Insert("a Certificate to inject from")
			case f.Effect == finding.Note && foldable && !f.Is(finding.PassesNow, finding.RequestDenied, finding.ServerCertificateStale):
				reasons.Insert(string(f.Reason))
			default:
				label, urgency := rank(f)
				add(label, urgency, f)
			}
		}
		if s.State == plan.StateUnknown && allNotes {
			add("Holds", otherProblem, listed(s.Certificates)...)
		}
		add("Would add", otherProblem, listed(s.Add)...)
		add("Would drop", otherProblem, listed(s.Drop)...)
	}
	return slices.Concat(byUrgency[:]...), sets.List(reasons)
}

// rank returns the label and the urgency of a finding's paragraph.
func rank(f *finding.Finding) (label string, urgency int) {
	switch {
	case f.BlockedBy != "":
		return "Problem", failingInTurn
	case f.Effect.IsFailure():
		return "Problem", failingNow
	case f.Effect == finding.Unknown:
		return "Not checked", otherProblem
	case f.Effect == finding.OutOfReach:
		return "Not checked", noted
	case f.Effect.IsProblem():
		return "Problem", otherProblem
	case f.Is(finding.ServerCertificateStale):
		return "Note", failingLater
	case f.Effect == finding.CallsWillFail:
		return "Warning", failingLater
	case f.Effect <= finding.Note:
		return "Note", noted
	}
	return "Warning", warned
}

// listed returns a line for each of the first few certificates.
func listed(certificates []inspect.CertificateStatus) (lines []*finding.Finding) {
	for i, c := range certificates {
		if i == text.MaxListed {
			return append(lines, finding.Quote(fmt.Sprintf("%d more", len(certificates)-i)))
		}
		lines = append(lines, finding.Quote(fmt.Sprintf("%s (%s, expires %s)", c.Subject, short(c), c.NotAfter.UTC().Format(time.DateOnly))))
	}
	return lines
}
