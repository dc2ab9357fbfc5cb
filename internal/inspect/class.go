package inspect

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Class says how a target stands with its calls. Its place in a report, the summary, its FAILS-IN cell and the exit
// status all follow from it.
type Class string

// The classes.
const (
	// Failing means that calls fail, or that a server did not answer us.
	Failing Class = "Failing"
	// WillFail means that calls pass, and will not unless somebody acts.
	WillFail Class = "WillFail"
	// NotInjected means that the target does not hold what it should, though no call was seen to fail.
	NotInjected Class = "NotInjected"
	// NotChecked means that something could not be read or reached, and that nothing was wrong with the rest.
	NotChecked Class = "NotChecked"
	// HadFailures means that our checks pass, and that many real calls have failed at some time.
	HadFailures Class = "HadFailures"
	// InOrder means that all of it was checked, and passed.
	InOrder Class = "InOrder"
	// Excluded means that its servers were left out as asked, and that nothing was wrong with the rest.
	Excluded Class = "Excluded"
	// Trusting means that it trusts a certificate that was searched for.
	Trusting Class = "Trusting"
)

// Classes has them all, the most urgent first.
var Classes = []Class{Failing, Trusting, WillFail, NotInjected, NotChecked, HadFailures, InOrder, Excluded}

func classOf(s Status, now time.Time) Class {
	f := s.findings
	gravest := finding.EffectOf(f.Gravest())
	switch {
	case gravest.IsFailure():
		return Failing
	case len(f.Trusting) > 0:
		return Trusting
	case s.State == plan.StateRefused || s.State == plan.StateOutOfDate:
		return NotInjected
	case gravest.IsProblem():
		return NotChecked
	case s.WillFail(now):
		return WillFail
	case slices.ContainsFunc(f.Warnings, func(f *finding.Finding) bool { return f.Is(finding.AllCallsFailed, finding.ManyCallsFailed) }):
		return HadFailures
	case slices.ContainsFunc(f.Notes, func(f *finding.Finding) bool { return finding.EffectOf(f) == finding.OutOfReach }):
		return NotChecked
	case f.Excluded:
		return Excluded
	}
	return InOrder
}

func (f Findings) all() []*finding.Finding {
	all := slices.Concat(f.Servers, f.Calls, []*finding.Finding{f.Problem}, f.Trusting, f.Warnings, f.Notes)
	return slices.DeleteFunc(all, func(f *finding.Finding) bool { return f == nil })
}

// isIncomplete reports whether something could not be read or reached.
func (f Findings) isIncomplete(state plan.State) bool {
	return state == plan.StateUnknown ||
		slices.ContainsFunc(f.all(), func(f *finding.Finding) bool { return finding.EffectOf(f) == finding.Unknown })
}

// Gravest returns the finding that matters most, or nil if there is none.
func (f Findings) Gravest() *finding.Finding {
	return slices.MaxFunc(append(f.all(), nil),
		func(a, b *finding.Finding) int { return cmp.Compare(finding.EffectOf(a), finding.EffectOf(b)) })
}

// OK reports whether the target is injected or needs nothing, and every server that was checked passed.
func (s Status) OK() bool {
	if s.Class == NotChecked { // What only the control plane can reach is no reason to stop a script.
		return s.Cause != nil && !finding.Lookup(s.Cause.Reason).Effect.IsProblem()
	}
	return s.Class == InOrder || s.Class == WillFail || s.Class == HadFailures || s.Class == Excluded
}

// CallsFail reports whether calls to the target's servers fail, or a server did not answer us.
func (s Status) CallsFail() bool {
	return s.Class == Failing
}

// WillFail reports whether something was found that will make calls fail, unless somebody acts.
func (s Status) WillFail(now time.Time) bool {
	overdue := ptr.Deref(s.Verification, Verification{}).OverdueFailsAt
	return !overdue.IsZero() && overdue.Sub(now) <= verify.ExpiryNotice ||
		slices.ContainsFunc(slices.Concat(s.Warnings, s.Notes),
			func(r *sources.Refusal) bool { return finding.Lookup(r.Reason).Effect == finding.CallsWillFail })
}

// byUrgency orders by class. Within one, refusals come first and targets with nothing to say last.
func byUrgency(a, b Status) int {
	within := func(s Status) int {
		return slices.Index([]bool{s.State == plan.StateRefused, len(s.Warnings)+len(s.Notes) > 0, true}, true)
	}
	return cmp.Or(slices.Index(Classes, a.Class)-slices.Index(Classes, b.Class), within(a)-within(b))
}
