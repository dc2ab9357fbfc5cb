package cause

import (
	"slices"
	"strings"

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
func (f facts) cycles() (found []coldstart.Cycle) {
	for _, field := range f.Fields {
		found = append(found, f.coldStart.Through(&f.target.Target, field)...)
	}
	return slices.DeleteFunc(found, coldstart.Cycle.Undecided)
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
		if next := c.Fix(); !strings.Contains(fix.Text, next.Text) {
			fix = fix.Then(next)
		}
	}
	return fix
}

// closedCycle is the cause if no Pod can be created. If the Pods exist and crash, it is what stands in the way of new ones.
func closedCycle(f facts) *cause {
	closed := f.closedCycles()
	if !f.Finding.Is(finding.NoEndpoints) || len(closed) == 0 {
		return nil
	}
	c := &cause{text: "A cycle has closed: these wait for each other, and none can start", evidence: closed[0].Steps(), fix: f.admitOwnPods()}
	if closed[0].IsOwn() {
		c.text = "The webhook blocks its own Pods: it fails closed, so none can start while none is ready"
	}
	switch other, worst := noReadyPod(f), f.evidence.Worst(); {
	case other == nil || other.blockedBy != "":
	case worst != nil && worst.State == workload.Crashing:
		c.text, c.evidence, c.fix = other.text, slices.Concat(other.evidence, []string{c.text}), c.fix.Then(other.fix)
	default:
		c.evidence = append(c.evidence, other.text)
		if worst == nil {
			c.fix = c.fix.Then(other.fix)
		}
	}
	return c
}
