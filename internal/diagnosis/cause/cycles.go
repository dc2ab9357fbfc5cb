package cause

import (
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// NeedsColdStart reports whether an analysis could explain a failure of the target, or bear on a restart.
func (c Case) NeedsColdStart() bool {
	return slices.ContainsFunc(c.Target.Fields, coldstart.MayBlock) && slices.ContainsFunc(c.Report.Results, c.needsOwner)
}

// cycles returns those that any of the result's fields is certain to be part of.
func (f facts) cycles() []coldstart.Cycle {
	return slices.DeleteFunc(f.coldStart.Through(&f.target.Target, f.Fields...), coldstart.Cycle.Undecided)
}

// closedCycles returns those that hold, if the result's server is down.
func (f facts) closedCycles() []coldstart.Cycle {
	return slices.DeleteFunc(f.cycles(), func(c coldstart.Cycle) bool {
		return !slices.ContainsFunc(f.Fields, func(field target.Field) bool { return c.HasClosed(&f.target.Target, field) })
	})
}

// blocksItself says whether calls through any of the result's fields stand between the server and new Pods.
func (f facts) blocksItself() (result match.Result) {
	for _, field := range f.Fields {
		result = max(result, f.coldStart.BlocksItself(&f.target.Target, field))
	}
	return result
}

// cycleRemarks is for a server that has a ready endpoint. With none, a cycle may be the cause.
func (f facts) cycleRemarks() (remarks []*finding.Finding) {
	if f.Endpoint.Address == "" {
		return nil
	}
	for _, c := range f.cycles() {
		remarks = append(remarks, c.Finding())
	}
	return remarks
}

// admitOwnPods returns what must come before any fix that needs new Pods. It is zero unless the failing webhook would block them.
func (f facts) admitOwnPods() (fix finding.Fix) {
	for _, c := range f.closedCycles() {
		fix = fix.Then(c.Fix())
	}
	return fix
}

// closedCycle is the cause if no Pod can be created. If the Pods exist and crash, it is what stands in the way of new ones.
func closedCycle(f facts) *finding.Finding {
	closed := f.closedCycles()
	if !f.Finding.Is(finding.NoEndpoints) || len(closed) == 0 {
		return nil
	}
	cause := finding.CycleClosed
	if closed[0].IsOwn() {
		cause = finding.OwnPodsBlocked
	}
	cycle := finding.New(cause).WithEvidence(closed[0].Steps()...).FixedBy(f.admitOwnPods())
	switch other, worst := noReadyPod(f), f.evidence.Worst(); {
	case other == nil || other.BlockedBy != "":
		return cycle
	case worst == nil:
		return cycle.Citing(other).FixedBy(cycle.Fix.Then(other.Fix))
	case worst.State == workload.Crashing:
		return other.Citing(cycle).After(cycle.Fix)
	default:
		return cycle.Citing(other)
	}
}
