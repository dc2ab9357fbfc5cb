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

// NeedsColdStart reports whether the analysis of a cold start could explain a failure of the target, or affect a restart.
func (c Case) NeedsColdStart() bool {
	return slices.ContainsFunc(c.Target.Fields, coldstart.MayBlock) && slices.ContainsFunc(c.Verdict.Verdicts, c.needsOwner)
}

// cycles returns the cycles that any of the endpoint's fields is part of, including the undecided cycles.
func (f endpointFacts) cycles() []coldstart.Cycle {
	return f.coldStart.Through(&f.target.Target, f.Fields...)
}

// cyclesWhere returns the cycles for which holds is true with any of the endpoint's fields.
func (f endpointFacts) cyclesWhere(holds func(coldstart.Cycle, *target.Target, target.Field) bool) []coldstart.Cycle {
	return slices.DeleteFunc(f.cycles(), func(c coldstart.Cycle) bool {
		return !slices.ContainsFunc(f.Fields, func(field target.Field) bool { return holds(c, &f.target.Target, field) })
	})
}

// closedCycles returns the cycles that keep the server down, given that it is down. A cycle through new Nodes counts only if
// the server has no Node. An undecided cycle counts if Kubernetes has named the webhook as what refuses the server's Pods.
func (f endpointFacts) closedCycles() []coldstart.Cycle {
	worst := f.evidence.Worst()
	lacksNode := f.Finding.Is(finding.NoEndpoints) && (worst == nil || worst.IsUnschedulable())
	return f.cyclesWhere(func(c coldstart.Cycle, t *target.Target, field target.Field) bool {
		if c.NeedsNewNodes() {
			return lacksNode && c.HasClosed(t, field)
		}
		return c.HasClosed(t, field) || c.Undecided() && len(c.Workloads()) == 1 && f.refusedBy() == field.Entry()
	})
}

// refusedBy returns the webhook that Kubernetes names as having refused a request for the server's Pods, or "".
func (f endpointFacts) refusedBy() string {
	if worst := f.evidence.Worst(); worst != nil {
		return probe.WebhookInError(worst.Warning)
	} else if len(f.evidence.Workloads) > 0 {
		return probe.WebhookInError(f.evidence.Workloads[0].CreateFailure)
	}
	return ""
}

// blocksItself says whether any of the endpoint's webhooks would block new Pods of its own server.
func (f endpointFacts) blocksItself() (result match.Certainty) {
	for _, field := range f.Fields {
		result = max(result, f.coldStart.BlocksItself(&f.target.Target, field))
	}
	return result
}

// cycleRemarks warns of the cycles that a server with a ready endpoint is part of. If the server has no endpoint,
// closedCycle reports the cycle as the cause instead. It leaves out the undecided cycles, and each cycle whose patch is
// already in the fix of a failure.
func (f endpointFacts) cycleRemarks(failures []*finding.Finding) (remarks []*finding.Finding) {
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

// admitOwnPods returns the fix that must come before any fix that needs new Pods. It is zero unless the failing webhook
// would block those Pods.
func (f endpointFacts) admitOwnPods() finding.Fix {
	return breakAll(f.closedCycles())
}

func breakAll(cycles []coldstart.Cycle) (fix finding.Fix) {
	for _, c := range cycles {
		fix = fix.Then(c.Fix())
	}
	return fix
}

// describeClosed returns the finding for cycles that have closed. It describes the first cycle, and has the patches for all
// the cycles.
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

// closedCycle explains a server that is down because of a cycle. The cycle is the cause if no Pod can be created. If the
// Pods exist and crash, the crash is the cause, and the cycle is what blocks new Pods.
func closedCycle(f endpointFacts) *finding.Finding {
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
		return other.Citing(cycle).WithFixFirst(cycle.Fix)
	default:
		return cycle.Citing(other)
	}
}

// cutOff explains calls that reach no server although no Service is known to lack endpoints. A closed cycle may keep down
// kube-proxy, the agents of a tunnel, or the workload behind a URL.
func (f endpointFacts) cutOff() *finding.Finding {
	if closed := f.cyclesWhere(coldstart.Cycle.CutsOff); len(closed) > 0 {
		return describeClosed(closed)
	}
	return nil
}
