package inject

import (
	"cmp"
	"fmt"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/text"
)

// describe says what a write adds and drops.
func describe(s inspect.TargetStatus) (changes string) {
	for i, certificates := range [][]inspect.CertificateStatus{s.Add, s.Drop} {
		var names []string
		for _, c := range certificates {
			names = append(names, fmt.Sprintf("%s (%.12s)", c.Subject, c.Fingerprint))
		}
		if len(names) > 0 {
			changes += []string{"; added ", "; dropped "}[i] + text.List(names)
		}
	}
	return changes
}

// report prints what was written, even after a failure, and returns the error that gives the exit status.
func (i *injectFlags) report(page finding.Page, done outcome, failure error) error {
	for _, s := range done.written {
		page.Text(s.Path() + " injected" + describe(s))
	}
	errs, injected := []error{failure}, 0
	var problems []finding.LabeledFinding
	for _, s := range done.items {
		problem := s.Verdict.BundleProblem()
		if s.State == plan.StateOutOfDate {
			problem = cmp.Or(done.failures[s.Path()], problem)
		}
		switch {
		case s.State == plan.StateInjected || s.State == plan.StateNothingToInject:
			injected++
		case i.dryRun && problem.Is(finding.WritePending):
			injected++
			page.Text(s.Path() + " injected (dry run)" + describe(s))
		case problem.Is(finding.TargetNotFound) || s.State == plan.StateUnknown:
			errs = append(errs, errors.Errorf("%s: %s", s.Path(), problem))
		case s.State == plan.StateUnmanaged:
			problem = finding.New(finding.NotAnnotated)
			fallthrough
		default:
			problems = append(problems, finding.LabeledFinding{Target: s.Path(), Label: "Problem", Finding: problem})
		}
	}
	if failure == nil {
		page.Findings(problems)
		verb := map[bool]string{false: "injected", true: "would be injected"}[i.dryRun]
		page.Text(fmt.Sprintf("%d of %s %s.", injected, text.Count(len(done.items), "target"), verb))
	}
	if err := command.Aggregate(errs...); err != nil || len(problems) == 0 {
		return err
	}
	return command.ErrReported
}
