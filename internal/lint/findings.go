package lint

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/lint/manifest"
	"github.com/cainjector/cainjector/internal/target"
)

// targetCheck collects the findings on one object.
type targetCheck struct {
	input  *input
	object *manifest.Object
	now    time.Time

	found []locatedFinding
	// entries lists the webhooks in which each finding was made. It has a key for every finding.
	entries map[finding.ID][]string
	// blocking is the object as a target, if it is a webhook configuration that a workload could have to wait for. Otherwise
	// it is nil.
	blocking *target.Target
}

// locatedFinding is a finding at a line of the object.
type locatedFinding struct {
	*finding.Finding
	line     int
	severity Severity
}

// report adds findings at the field that a JSON pointer leads to, with the severity that their reasons have.
func (c *targetCheck) report(pointer string, findings ...*finding.Finding) {
	for _, f := range findings {
		c.reportIn(target.Field{}, pointer, f)
	}
}

// reportIn adds a finding on the webhook of one CA field, with the severity that its reason has.
func (c *targetCheck) reportIn(f target.Field, pointer string, problem *finding.Finding) {
	severity := SeverityWarning
	if finding.EffectOf(problem).IsProblem() {
		severity = SeverityError
	}
	c.add(severity, pointer, f.Entry(), problem)
}

// add adds a finding with an explicit severity. entry may be empty, and a nil problem is skipped. A finding that is made in
// several webhooks is reported once, at the first.
func (c *targetCheck) add(severity Severity, pointer, entry string, problem *finding.Finding) {
	if problem == nil {
		return
	}
	problem = withoutKubectl(problem)
	entries, repeated := c.entries[problem.ID()]
	if !repeated {
		c.found = append(c.found, locatedFinding{problem, c.object.Line(pointer), severity})
	}
	if entry != "" {
		entries = append(entries, entry)
	}
	c.entries[problem.ID()] = entries
}

// withoutKubectl drops the commands that act on a live object, since a manifest is corrected in its file.
func withoutKubectl(f *finding.Finding) *finding.Finding {
	isKubectl := func(c finding.Command) bool { return c[0] == "kubectl" }
	return f.FixedBy(finding.NewFix(f.Fix.Text, slices.DeleteFunc(slices.Clone(f.Fix.Commands), isKubectl)...))
}

func (c *targetCheck) findings(accepted target.Acceptances) (named []Finding) {
	key := types.NamespacedName{Namespace: c.object.GetNamespace(), Name: c.object.GetName()}
	for _, f := range c.found {
		named = append(named, Finding{
			File: c.object.File, Line: f.line, Severity: f.severity, Kind: c.object.GetKind(), Namespace: key.Namespace, Name: key.Name,
			Refusal: *f.ForWebhooks(c.entries[f.ID()]).Refusal(), Accepted: accepted.Has(f.Finding, c.object.GetKind(), key),
		})
	}
	return named
}
