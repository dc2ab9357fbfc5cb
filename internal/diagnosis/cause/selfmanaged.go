package cause

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// A server manages its own bundle if its ServiceAccount may write the target, and a field manager that is not a deploy tool
// has written the bundle.

// Access says whether the ServiceAccount of a target's server may write the target.
type Access struct {
	Allowed bool
	// Unknown is true if the access review failed. MissingRights has the rights that the review lacked, if that is why.
	Unknown       bool
	MissingRights []finding.Right
}

// AccountToReview returns the ServiceAccount of the target's server. needed is true if the findings depend on whether the
// server manages its own bundle.
func (c Case) AccountToReview(now time.Time) (_ types.NamespacedName, needed bool) {
	lacksBundle := slices.ContainsFunc(c.Target.Fields, func(f target.Field) bool {
		return f.IsCalled() && !f.SkipsVerification && len(f.Certificates) == 0
	})
	if c.Target.Managed || !lacksBundle && !c.Target.Managers.WrittenByController() {
		return types.NamespacedName{}, false
	}
	for _, r := range c.Verdict.Verdicts {
		pod := c.facts(r, now).somePod()
		if pod != nil && (r.Fails() || c.dependsOnSelfManagement(now) || slices.ContainsFunc(pod.Mounts, isMissing)) {
			return pod.Account(), true
		}
	}
	return types.NamespacedName{}, false
}

// dependsOnSelfManagement reports whether the bundle pins a leaf, or something expires soon.
func (c Case) dependsOnSelfManagement(now time.Time) bool {
	return c.expiresSoon(now) || slices.ContainsFunc(c.Target.Fields, func(f target.Field) bool { return verify.PinnedLeaf(f) != nil })
}

// somePod returns the endpoint's Pod. For a server with no endpoint, it returns a Pod that the Service selects or would select,
// or nil.
func (f endpointFacts) somePod() *workload.Pod {
	if pod := cmp.Or(f.pod, f.evidence.Worst()); pod != nil || len(f.evidence.Workloads) == 0 {
		return pod
	}
	return &f.evidence.Workloads[0].Template
}

// unconfirmedSelfManagement returns a finding if the target was assumed to be self-managed because the access review failed.
// Otherwise it returns nil.
func (c Case) unconfirmedSelfManagement(now time.Time) *finding.Finding {
	if !c.Target.SelfManaged || !c.Access.Unknown || !c.dependsOnSelfManagement(now) {
		return nil
	}
	return finding.New(finding.SelfManagementUnconfirmed, text.Quote(c.Target.Managers.Writer)).WithMissingRights(c.Access.MissingRights...)
}

// ownBundleLost explains a server that writes its bundle when it starts, and whose target has been changed since. A target
// that was created again has no trace of the earlier writer, so the server's right to write the target is evidence enough.
func ownBundleLost(f endpointFacts) *finding.Finding {
	if !f.Finding.Is(finding.ServerUntrusted) || !f.access.Allowed || f.pod == nil || f.pod.ReadySince.After(f.target.Managers.Changed) {
		return nil
	}
	return finding.New(finding.OwnBundleLost).WithEvidence("The ServiceAccount " + f.pod.ServiceAccount + " may write the target").
		FixedBy(f.restartFix()).WithFixFirst(f.admitOwnPods())
}

// coveringOwnBundle adds an unusable bundle to the symptoms of a server that is down, if the server would write that bundle
// once it runs.
func (f endpointFacts) coveringOwnBundle(down *finding.Finding) *finding.Finding {
	unusable := verify.BundleFinding(f.Fields[0], f.now)
	if !down.Is(finding.NoEndpoints) || !f.access.Allowed || unusable == nil {
		return down
	}
	return down.WithSymptom(unusable).WithEvidence("The server may write its own bundle once it runs")
}
