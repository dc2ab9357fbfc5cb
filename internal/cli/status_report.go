package cli

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/daemon"
	"github.com/cainjector/cainjector/internal/reason"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/injector"
)

// report is the outcome of one run of status. docs/status.md describes its JSON form.
type report struct {
	OK      bool              `json:"ok"`
	Targets []injector.Status `json:"targets"`
	// Injectors is nil if the user may not look for them.
	Injectors []daemon.Leader `json:"injectors,omitzero"`
	evidence

	// done counts the targets that are in order.
	done int
}

func newReport(statuses []injector.Status, strict bool) report {
	r := report{Targets: append([]injector.Status{}, statuses...)} // [] and not null
	for _, s := range statuses {
		if s.OK() && (!strict || len(s.Warnings)+len(s.Notes) == 0) {
			r.done++
		}
	}
	r.OK = r.done == len(statuses)
	return r
}

// incomplete returns an error if something could not be looked at.
func (r report) incomplete() error {
	var unread, unchecked int
	for _, s := range r.Targets {
		if s.State == injector.StateUnknown && len(r.Trusting) == 0 { // What a target holds is known without its source.
			unread++
		}
		if slices.ContainsFunc(serverProblems(s), func(p *reason.Finding) bool { return reason.EffectOf(p) == reason.Unknown }) {
			unchecked++
		}
	}
	var errs []error
	for _, message := range r.Errors {
		errs = append(errs, errors.New(message))
	}
	if unread > 0 {
		errs = append(errs, errors.Errorf("you may not read the source of %s", text.Count(unread, "target")))
	}
	if unchecked > 0 {
		errs = append(errs, errors.Errorf("the servers of %s could not be checked", text.Count(unchecked, "target")))
	}
	return aggregate(errs...)
}

func serverProblems(s injector.Status) (problems []*reason.Finding) {
	if s.Verification != nil {
		for _, server := range s.Verification.Servers {
			if server.Problem != nil {
				problems = append(problems, server.Problem)
			}
		}
	}
	return problems
}

func (r report) progress() string {
	if len(r.Trusting) > 0 {
		return "it is still trusted by " + text.Count(len(r.Targets), "object")
	}
	goal := "injected"
	if slices.ContainsFunc(r.Targets, func(s injector.Status) bool { return s.Verification != nil || s.State == injector.StateUnmanaged }) {
		goal = "in order"
	}
	return fmt.Sprintf("%d of %s %s", r.done, text.Count(len(r.Targets), "target"), goal)
}
