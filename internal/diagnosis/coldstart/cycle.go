package coldstart

import (
	"fmt"
	"slices"

	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// Cycle is a ring of webhooks and workloads, each of which waits for the next.
type Cycle struct {
	edges []blockedEdge
	// cut is the edge that the cycle's patch removes, and change is the edit that the patch makes to the webhook.
	cut    blockedEdge
	change change
	// lacksNodes is true if the cluster was seen to be short of ready Nodes.
	lacksNodes bool
}

// Entry returns the webhook that the cycle's patch changes.
func (c Cycle) Entry() (*target.Target, target.Field) {
	return c.cut.on.target, c.cut.on.field
}

// assumed returns the assumptions under which the cycle holds.
func (c Cycle) assumed() (all assumption) {
	for _, w := range c.edges {
		all |= w.when
	}
	return all
}

// Undecided reports whether the cycle depends on something that is not known.
func (c Cycle) Undecided() bool {
	return c.assumed().includes(worstCase)
}

// NeedsRotation reports whether the cycle holds only if a CA changes while the injector is down.
func (c Cycle) NeedsRotation() bool {
	return c.assumed().includes(caRotated)
}

// NeedsNewNodes reports whether the cycle holds only if the Nodes are replaced.
func (c Cycle) NeedsNewNodes() bool {
	return c.assumed().includes(newNodes)
}

// Workloads returns the workloads on the cycle. The Kind of a workload is empty if it is only known to stand behind a Service.
func (c Cycle) Workloads() (all []*workload.Workload) {
	for _, w := range c.edges {
		if w.from.workload != nil {
			all = append(all, w.from.workload)
		}
	}
	return all
}

// Inferred reports whether one of the cycle's workloads was not seen, and is only known to stand behind a Service.
func (c Cycle) Inferred() bool {
	return slices.ContainsFunc(c.Workloads(), func(w *workload.Workload) bool { return w.Kind == "" })
}

// edgeFrom returns the edge from a field's webhook, or nil if that webhook is not on the cycle.
func (c Cycle) edgeFrom(t *target.Target, f target.Field) *blockedEdge {
	if i := slices.IndexFunc(c.edges, func(w blockedEdge) bool { return w.from.is(t, f) }); i >= 0 {
		return &c.edges[i]
	}
	return nil
}

// HasClosed reports whether the cycle is a deadlock now, given that the field's own server is down. That is so if no other
// workload on the cycle has a ready Pod. For an undecided cycle, it also needs two workloads that want Pods to be down at
// the same time.
func (c Cycle) HasClosed(t *target.Target, f target.Field) bool {
	own := c.edgeFrom(t, f)
	if own == nil || c.NeedsRotation() || c.NeedsNewNodes() && !c.lacksNodes {
		return false
	}
	others := slices.DeleteFunc(c.Workloads(), func(w *workload.Workload) bool {
		return slices.ContainsFunc(own.from.servers, func(server *node) bool { return server.workload == w })
	})
	isScaledToZero := func(w *workload.Workload) bool { return !wantsPods(w) }
	if c.Undecided() && (len(others) == 0 || slices.ContainsFunc(c.Workloads(), isScaledToZero)) {
		return false
	}
	return !slices.ContainsFunc(others, hasReadyPod)
}

// CutsOff reports whether the cycle has closed, and keeps down a workload that calls through the field depend on, such as
// kube-proxy.
func (c Cycle) CutsOff(t *target.Target, f target.Field) bool {
	return c.HasClosed(t, f) && !c.Inferred() && c.edgeFrom(t, f).on.workload != nil && !slices.ContainsFunc(c.Workloads(), hasReadyPod)
}

func hasReadyPod(w *workload.Workload) bool {
	return w.Ready > 0
}

// IsOwn reports whether the cycle is a single webhook that blocks its own Pods.
func (c Cycle) IsOwn() bool {
	return len(c.edges) == 2 && slices.Contains(c.cut.on.servers, c.cut.from) &&
		slices.Contains([]*step{createPod, bindPod, reportPod, deletePod, issueToken}, c.cut.step)
}

// BacksOff reports whether a ReplicaSet on the cycle is refused its Pods once the cycle has closed.
func (c Cycle) BacksOff() bool {
	return slices.ContainsFunc(c.edges, func(w blockedEdge) bool { return w.step == createPod && w.from.workload.Kind == workload.Deployment })
}

// Steps returns a sentence for each edge of the cycle.
func (c Cycle) Steps() []string {
	steps := make([]string, len(c.edges))
	for i, w := range c.edges {
		steps[i] = fmt.Sprintf("The %s waits for the %s, %s", w.from, w.on, w.why)
		if w.condition != "" {
			steps[i] += ", if " + w.condition
		}
	}
	return steps
}

// Finding describes the cycle, and the patch that breaks it.
func (c Cycle) Finding() *finding.Finding {
	reason := finding.StartupCycle
	switch {
	case c.NeedsRotation():
		reason = finding.RotationCycle
	case c.Undecided():
		reason = finding.StartupUndecided
	case c.NeedsNewNodes():
		reason = finding.BlocksNodes
	case c.IsOwn():
		reason = finding.BlocksOwnPods
	}
	found := finding.New(reason)
	if c.cut.exemption.unnamedPods {
		found = finding.New(finding.ConditionReadsName).WithReason(reason)
	}
	return found.WithSteps(c.Steps()...).FixedBy(c.Fix())
}

// Fix returns the patch that breaks the cycle.
func (c Cycle) Fix() finding.Fix {
	return c.cut.on.patch(c.change)
}

// ManifestFix returns the edit that breaks the cycle, as advice for a manifest.
func (c Cycle) ManifestFix() string {
	return c.cut.on.edit(c.change)
}
