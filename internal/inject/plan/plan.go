// Package plan decides what a target should hold, and builds the JSON patch that writes it.
//
// It stands between resolve, which finds the CA, and reconcile, which sends the patch. It is pure: the same target, CA,
// policy and time always give the same plan.
package plan

import (
	"time"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// State says whether a target holds the CA of its source. Package injector describes the values.
type State string

// The states of a target. New returns only the first four.
const (
	StateInjected        State = "Injected"
	StateNothingToInject State = "NothingToInject"
	StateOutOfDate       State = "OutOfDate"
	StateRefused         State = "Refused"
	StatePending         State = "Pending"
	StateUnknown         State = "Unknown"
	StateUnmanaged       State = "Unmanaged"
)

// ReleaseAnnotation is "true" on a target whose field ownership the injector gives up after each write. The injector sets
// the annotation itself, because the write that takes a field from its owner also erases that owner from managedFields.
const ReleaseAnnotation = sources.AnnotationPrefix + "release-ownership"

// Source is the result of reading a target's source: a CA, or a finding that says why there is no CA to inject.
type Source struct {
	CA      sources.CA
	Finding *finding.Finding
}

// Policy says what becomes of the certificates that a target holds and its source does not.
type Policy struct {
	Retention bundle.Retention
	Distrust  Distrust
	// Unused lists the retired CAs that none of the target's servers depends on, by the latest check.
	Unused bundle.Set
	// AddOnly makes the plan keep every retired CA. Set it when a live read could not confirm the source.
	AddOnly bool
	// Previous is what the target trusted when it was last up to date, if that is known.
	Previous Trust
	// YieldToAppliers sets ReleaseAnnotation on a target whose CA field is taken from a manager that would conflict.
	YieldToAppliers bool
}

// Plan says what to do with a target. Even a refused target has a change, if it holds a distrusted certificate.
type Plan struct {
	State State
	// Finding is set if the target is refused, or will still be out of date after the change.
	Finding *finding.Finding
	Change
}

// New plans for a target.
func New(t *target.Target, source Source, policy Policy, now time.Time) Plan {
	switch {
	case t.Finding != nil:
		return Plan{State: StateRefused, Finding: t.Finding}
	case len(t.Fields) == 0:
		return Plan{State: StateNothingToInject}
	case source.Finding != nil:
		return refuse(t, source.Finding, policy.Distrust)
	case len(policy.Distrust) > 0 && len(policy.Distrust.removeFrom(source.CA.Certificates.Unexpired(now))) == 0:
		return refuse(t, finding.New(finding.CADistrusted, source.CA.Certificates.Describe(), source.CA.Origin), policy.Distrust)
	}

	p := Plan{State: StateInjected, Change: newChange(t, source.CA, policy, now)}
	if problem := checkSize(t, p.Change); problem != nil {
		refused := refuse(t, problem, policy.Distrust)
		refused.Until = p.Until // The bundle may fit once a retired certificate is removed.
		return refused
	}
	if len(p.Edits) > 0 && policy.YieldToAppliers && t.Managers.ApplierConflicts && !t.Managers.ArgoCD {
		if _, set := t.Annotations[ReleaseAnnotation]; !set {
			p.setAnnotation(t, ReleaseAnnotation, "true")
		}
	}
	if len(p.Edits)+len(p.Overdue) > 0 {
		p.State = StateOutOfDate
	}
	if len(p.Overdue) > 0 && source.CA.Broken > 0 {
		p.Finding = finding.New(finding.WithdrawalBlocked, p.Overdue.Describe(), source.CA.Origin)
	}
	return p
}
