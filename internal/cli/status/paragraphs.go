package status

import (
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/injector"
)

// The urgencies of paragraphs.
const (
	failingNow = iota
	failingLater
	otherProblem
	warned
	noted
	urgencies
)

// paragraphs returns all that there is to say of some targets, the most urgent first.
func paragraphs(statuses []injector.Status) []finding.Item {
	var byUrgency [urgencies][]finding.Item
	for _, s := range statuses {
		add := func(label string, usual int, findings ...*finding.Finding) {
			for _, f := range findings {
				urgency := usual
				if effect := finding.EffectOf(f); effect.IsFailure() {
					urgency = failingNow
				} else if effect == finding.CallsWillFail {
					urgency = failingLater
				}
				if f != nil {
					byUrgency[urgency] = append(byUrgency[urgency], finding.Item{Target: nameOf(s), Label: label, Finding: f})
				}
			}
		}
		found := inspect.FindingsOf(s)
		add("Problem", otherProblem, slices.Concat(found.Servers, found.Trusting, []*finding.Finding{found.Problem})...)
		if s.State == injector.StateUnknown {
			add("Holds", otherProblem, listed(s.Certificates)...)
		}
		add("Would add", otherProblem, listed(s.Add)...)
		add("Would drop", otherProblem, listed(s.Drop)...)
		add("Warning", warned, found.Warnings...)
		add("Note", noted, found.Notes...)
		if found.Adopt != nil {
			add("Note", noted, &finding.Finding{Cause: "A Certificate covers its Service", Fix: finding.NewFix("Have it injected", found.Adopt)})
		}
	}
	return slices.Concat(byUrgency[:]...)
}

// listed has a line for each of the first few certificates.
func listed(certificates []injector.CertificateStatus) (lines []*finding.Finding) {
	for i, c := range certificates {
		if i == text.MaxListed {
			return append(lines, finding.New("", "%d more", len(certificates)-i))
		}
		lines = append(lines, finding.New("", "%s (%s, expires %s)", c.Subject, short(c), c.NotAfter.UTC().Format(time.DateOnly)))
	}
	return lines
}
