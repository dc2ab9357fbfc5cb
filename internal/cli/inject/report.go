package inject

import (
	"fmt"
	"path"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inspect"
	"github.com/cainjector/cainjector/internal/text"
	"github.com/cainjector/cainjector/pkg/injector"
)

func nameOf(s injector.Status) string {
	return path.Join(s.Kind, s.Namespace, s.Name)
}

// describe says what a write adds and drops.
func describe(s injector.Status) (changes string) {
	for i, certificates := range [][]injector.CertificateStatus{s.Add, s.Drop} {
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
func (i *injectFlags) report(page finding.Page, done inspect.Injection, failure error) error {
	for _, s := range done.Written {
		page.Text(nameOf(s) + " injected" + describe(s))
	}
	errs, injected := []error{failure}, 0
	var problems []finding.Item
	for _, s := range done.Statuses {
		problem := inspect.FindingsOf(s).Problem
		switch {
		case s.State == injector.StateInjected || s.State == injector.StateNothingToInject:
			injected++
		case i.dryRun && problem.Is(finding.WritePending):
			injected++
			page.Text(nameOf(s) + " injected (dry run)" + describe(s))
		case problem.Is(finding.TargetNotFound) || s.State == injector.StateUnknown:
			errs = append(errs, errors.Errorf("%s: %s", nameOf(s), problem))
		case s.State == injector.StateUnmanaged:
			problem = finding.New(finding.NotAnnotated)
			fallthrough
		default:
			problems = append(problems, finding.Item{Target: nameOf(s), Label: "Problem", Finding: problem})
		}
	}
	if failure == nil {
		page.Findings(problems)
		verb := map[bool]string{false: "injected", true: "would be injected"}[i.dryRun]
		page.Text(fmt.Sprintf("%d of %s %s.", injected, text.Count(len(done.Statuses), "target"), verb))
	}
	if err := command.Aggregate(errs...); err != nil || len(problems) == 0 {
		return err
	}
	return command.ErrReported
}
