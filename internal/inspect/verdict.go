package inspect

import (
	"cmp"
	"slices"
	"time"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/inject/plan"
)

// Class says whether a target's calls pass, and if not, how urgent that is.
type Class string

// The classes of a target.
const (
	// Failing means that calls fail, or that a server did not answer us.
	Failing Class = "Failing"
	// WillFail means that calls pass now, and will fail unless somebody acts.
	WillFail Class = "WillFail"
	// NotInjected means that the target does not hold what it should, though no call was seen to fail.
	NotInjected Class = "NotInjected"
	// NotChecked means that something could not be read or reached, and that nothing was wrong with the rest.
	NotChecked Class = "NotChecked"
	// Accepted means that the target is not in order, and that the user has accepted every finding that says so.
	Accepted Class = "Accepted"
	// InOrder means that every check has passed. A note says so if a handler was not called.
	InOrder Class = "InOrder"
	// Excluded means that the user has excluded the target's servers from the checks, and that nothing was wrong with the
	// rest.
	Excluded Class = "Excluded"
	// Trusting means that the target trusts a certificate that was searched for.
	Trusting Class = "Trusting"
)

// Classes lists every class, the most urgent first.
var Classes = []Class{Failing, Trusting, WillFail, NotInjected, NotChecked, Accepted, InOrder, Excluded}

// classByEffect maps the effect of a target's most urgent finding to the target's class.
var classByEffect = map[finding.Effect]Class{
	finding.CallsFail:     Failing,
	finding.CallsMayFail:  Failing,
	finding.TrustsRevoked: Trusting,
	finding.CallsWillFail: WillFail,
	finding.Refused:       NotInjected,
	finding.Unknown:       NotChecked,
	finding.OutOfReach:    NotChecked,
	finding.Excluded:      Excluded,
	finding.Warning:       InOrder,
	finding.Note:          InOrder,
	finding.Suggestion:    InOrder,
}

// The exit statuses, other than 0, that a target can cause.
const (
	ExitProblem    = 1
	ExitNotChecked = 2
)

// Verdict is a target's findings, and the class and the exit status that follow from them.
type Verdict struct {
	// Findings has the most urgent finding first. Faults leaves out the findings that follow from another finding, and is
	// what a reader is shown.
	Findings, Faults []*finding.Finding
	Class            Class
	// Cause is the finding that decides the class. It is nil for InOrder, Accepted and Excluded.
	Cause      *finding.Finding
	ExitStatus int
	// FailsAt is the earliest failure that a finding foretells, or zero.
	FailsAt time.Time
}

// Judge returns the verdict on a target. Findings that are equally urgent keep their order.
func Judge(findings []*finding.Finding) Verdict {
	v := Verdict{Findings: slices.Clone(findings), Class: classByEffect[finding.EffectOf(findings...)]}
	slices.SortStableFunc(v.Findings, func(a, b *finding.Finding) int { return cmp.Compare(b.Effect, a.Effect) })
	v.Faults = faultsAmong(v.Findings)
	if v.Class != InOrder && v.Class != Excluded {
		v.Cause = v.Findings[0]
	}
	if problem := v.First(func(f *finding.Finding) bool { return f.Effect.IsProblem() }); problem != nil {
		v.ExitStatus = ExitProblem
		if problem.Effect == finding.Unknown {
			v.ExitStatus = ExitNotChecked
		}
	}
	for _, f := range findings {
		v.FailsAt = plan.Earliest(v.FailsAt, f.FailsAt)
	}
	return v
}

// First returns the most urgent finding that matches, or nil.
func (v Verdict) First(match func(*finding.Finding) bool) *finding.Finding {
	if i := slices.IndexFunc(v.Findings, match); i >= 0 {
		return v.Findings[i]
	}
	return nil
}

// Has reports whether a finding has one of the reasons.
func (v Verdict) Has(reasons ...finding.Reason) bool {
	return v.First(func(f *finding.Finding) bool { return f.Is(reasons...) }) != nil
}

// BundleProblem returns the finding that says why the target does not hold what it should, or why that is not known. It
// returns nil if there is no such finding.
func (v Verdict) BundleProblem() *finding.Finding {
	return v.First(func(f *finding.Finding) bool {
		sourceUnread := f.Effect == finding.Unknown && finding.Lookup(f.Reason).Effect == finding.Refused
		return f.Effect == finding.Refused || sourceUnread || f.Cause == finding.TargetUnread ||
			f.Is(finding.BundleEmpty, finding.BundleExpired, finding.BundleInvalid)
	})
}
