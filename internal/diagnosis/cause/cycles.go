package cause

import (
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/coldstart"
	"github.com/cainjector/cainjector/internal/diagnosis/match"
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// NeedsColdStart reports whether an analysis could explain a failure of the target, or bear on a restart.
func (c Case) NeedsColdStart() bool {
	return slices.ContainsFunc(c.Target.Fields, coldstart.MayBlock) && slices.ContainsFunc(c.Report.Results, c.needsOwner)
}

// cycles returns those that any of the result's fields is part of, or may be.
func (f facts) cycles() []coldstart.Cycle {
	return f.coldStart.Through(&f.target.Target, f.Fields...)
}

// cyclesWhere returns the cycles of which something is true for any of the result's fields.
func (f facts) cyclesWhere(holds func(coldstart.Cycle, *target.Target, target.Field) bool) []coldstart.Cycle {
	return slices.DeleteFunc(f.cycles(), func(c coldstart.Cycle) bool {
		return !slices.ContainsFunc(f.Fields, func(field target.Field) bool { return holds(c, &f.target.Target, field) })
	})
}

// closedCycles returns those that hold, if the result's server is down. A cycle through new Nodes holds only for a server that has
// no Node. An undecided cycle holds too if Kubernetes has named the webhook as what keeps the server down.
func (f facts) closedCycles() []coldstart.Cycle {
	worst := f.evidence.Worst()
	lacksNode := f.Finding.Is(finding.NoEndpoints) && (worst == nil || worst.IsUnschedulable())
	return f.cyclesWhere(func(c coldstart.Cycle, t *target.Target, field target.Field) bool {
		if c.NeedsNewNodes() {
			return lacksNode && c.HasClosed(t, field)
		}
		return c.HasClosed(t, field) || c.Undecided() && len(c.Workloads()) == 1 && f.refusedBy() == field.Entry()
	})
}

// refusedBy returns the entry that Kubernetes names as having refused a request for the server's Pods, or "".
func (f facts) refusedBy() string {
	if worst := f.evidence.Worst(); worst != nil {
		return probe.WebhookInError(worst.Warning)
	} else if len(f.evidence.Workloads) > 0 {
		return probe.WebhookInError(f.evidence.Workloads[0].CreateFailure)
	}
	return ""
}

// blocksItself says whether calls through any of the result's fields stand between the server and new Pods.
func (f facts) blocksItself() (result match.Result) {
	for _, field := range f.Fields {
		result = max(result, f.coldStart.BlocksItself(&f.target.Target, field))
	}
	return result
}

// cycleRemarks is for a server that has a ready endpoint. With none, a cycle may be the cause. It leaves out the undecided cycles,
// and each cycle whose patch is in the fix of a failure already.
func (f facts) cycleRemarks(failures []*finding.Finding) (remarks []*finding.Finding) {
	if f.Endpoint.Address == "" {
		return nil
	}
	var printed []finding.Command
	for _, failure := range failures {
		printed = append(printed, failure.Fix.Commands...)
	}
	for _, c := range f.cycles() {
		if c.Undecided() {
			continue
		}
		remark := c.Finding()
		if !slices.ContainsFunc(printed, func(command finding.Command) bool { return slices.Equal(command, remark.Fix.Commands[0]) }) {
			remarks = append(remarks, remark)
		}
	}
	return remarks
}

// admitOwnPods returns what must come before any fix that needs new Pods. It is zero unless the failing webhook would block them.
func (f facts) admitOwnPods() finding.Fix {
	return breakAll(f.closedCycles())
}

func breakAll(cycles []coldstart.Cycle) (fix finding.Fix) {
	for _, c := range cycles {
		fix = fix.Then(c.Fix())
	}
	return fix
}

// describeClosed returns the cause for some cycles that have closed, with the patches for all.
func describeClosed(closed []coldstart.Cycle) *finding.Finding {
	cause := finding.CycleClosed
	if closed[0].IsOwn() {
		cause = finding.OwnPodsBlocked
	}
	found := finding.New(cause).WithSteps(closed[0].Steps()...).FixedBy(breakAll(closed))
	if slices.ContainsFunc(closed, coldstart.Cycle.BacksOff) {
		return found.WithEvidence(finding.ReplicaSetBackOff)
	}
	return found
}

// closedCycle is the cause if no Pod can be created. If the Pods exist and crash, it is what stands in the way of new ones.
func closedCycle(f facts) *finding.Finding {
	if f.Finding.Is(finding.ServerBlocked) || !f.Server.IsService() && f.Endpoint.Chain == nil {
		return f.cutOff()
	}
	closed := f.closedCycles()
	if !f.Finding.Is(finding.NoEndpoints) || len(closed) == 0 {
		return nil
	}
	cycle := describeClosed(closed)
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

// cutOff is for calls that reach no server although no Service is known to lack endpoints. A closed cycle may keep down kube-proxy,
// the agents of a tunnel, or the workload behind a URL.
func (f facts) cutOff() *finding.Finding {
	if closed := f.cyclesWhere(coldstart.Cycle.CutsOff); len(closed) > 0 {
		return describeClosed(closed)
	}
	return nil
}
