package cause

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
)

// rule explains one way in which calls fail. It returns nil unless the facts show that cause. Its finding has no cause if
// the rule adds only evidence or a fix to the symptom.
type rule func(endpointFacts) *finding.Finding

// rules are tried in order, and the first rule that returns a finding wins. So a rule must come after any rule whose cause
// could produce the same facts.
var rules = []rule{
	wrongServiceName,
	leftover,
	noSelector,
	closedCycle,
	containerEnded,
	selectorTooWide,
	otherPort,
	noReadyPod,
	unreachable,
	oldReplicaSet,
	meshSidecar,
	mountNotLoaded,
	distrustedIssuer,
	writeDue,
	oldCA,
	ownBundleLost,
	unusableBundle,
	pinnedLeaf,
	wrongBundle,
	caPerReplica,
	sourceNotLoaded,
	notRenewed,
	noPortPasses,
	frontProxyRejected,
	probeRejected,
	probedTooEarly,
	clusterIPUnreachable,
}

func explainFailure(f endpointFacts) *finding.Finding {
	symptom := f.Finding.WithMissingRights(f.evidence.Gaps.MissingRights...)
	for _, rule := range rules {
		if deeper := rule(f); deeper != nil {
			// These causes already state their symptom, so the symptom's sentence is dropped.
			if deeper.Cause == finding.SidecarRejects || deeper.Cause != "" && symptom.Is(finding.ServerBlocked) {
				return symptom.NarrowedTo(deeper)
			}
			return f.coveringOwnBundle(symptom.Because(deeper))
		}
	}
	if f.evidence.Gaps.Any() {
		return symptom.WithEvidence("The cause may be hidden: " + f.evidence.Gaps.String())
	}
	return symptom
}

// onTarget returns a kubectl command on the target.
func (f endpointFacts) onTarget(verb string, args ...string) finding.Command {
	return f.target.AsObject().Kubectl(verb, args...)
}

// withTargetAdvice adds the advice of the target's deploy tool to a fix that annotates the target or removes a part of it.
func (f endpointFacts) withTargetAdvice(fix finding.Fix, change string) finding.Fix {
	return fix.WithDeployerAdvice(f.target.Deployer.WithoutConflict(), "target", change)
}

// onWorkload returns a kubectl command on a workload.
func onWorkload(verb string, w *workload.Workload, args ...string) finding.Command {
	return w.AsObject().Kubectl(verb, args...)
}

func rollout(verb string, w *workload.Workload) finding.Command {
	return finding.Kubectl("rollout", verb, "-n", w.Object.Namespace, w.String())
}

// service returns the server's Service.
func (f endpointFacts) service() finding.Object {
	return finding.Object{Noun: "Service", Resource: "service", Key: f.Server.Service, Deployer: f.seen.Deployer}
}

// patchOperation is one step of a JSON patch.
type patchOperation struct {
	Op    string             `json:"op"`
	Path  string             `json:"path"`
	Value intstr.IntOrString `json:"value,omitzero"`
}

// apply returns the command that runs kubectl apply on an object.
func apply[T any](object T) finding.Command {
	return finding.Command{"sh", "-c", `printf %s "$0" | kubectl apply -f -`, toJSON(object)}
}

func toJSON[T any](value T) string {
	encoded, _ := json.Marshal(value) // Only maps, strings and API types are given.
	return string(encoded)
}
