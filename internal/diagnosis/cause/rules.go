package cause

import (
	"encoding/json"
	"strings"

	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
)

// cause is why calls fail. The symptom becomes its first evidence, and its fix replaces the symptom's.
type cause struct {
	// text is a finding's Cause. It is empty if the symptom says it all.
	text     string
	evidence []string
	fix      finding.Fix
	// blockedBy is the entry of another webhook that has to be repaired first.
	blockedBy string
}

// rule returns nil unless the facts show its cause.
type rule func(facts) *cause

// rules are tried in order, and the first that holds wins. So one that would follow from another comes after it.
var rules = []rule{
	otherServiceMeant,
	leftover,
	noSelector,
	closedCycle,
	noReadyPod,
	selectorTooWide,
	unreachable,
	oldReplicaSet,
	meshSidecar,
	mountNotLoaded,
	writeDue,
	pinnedLeaf,
	wrongBundle,
	ownCAs,
	sourceNotLoaded,
	notRenewed,
	wrongPort,
}

func explainFailure(f facts) *finding.Finding {
	explained := f.Finding
	for _, rule := range rules {
		if c := rule(f); c != nil {
			if c.text != "" {
				explained = explained.Because(c.text)
			}
			return explained.WithEvidence(c.evidence...).FixedBy(c.fix).Behind(c.blockedBy).Lacking(f.evidence.MissingRights...)
		}
	}
	if len(f.evidence.Unread) > 0 {
		return explained.WithEvidence("The cause may be hidden: " + strings.Join(f.evidence.Unread, ", and ")).
			Lacking(f.evidence.MissingRights...)
	}
	return explained
}

// onTarget returns a kubectl command on the target, whose name the API server has validated.
func (f facts) onTarget(verb string, args ...string) finding.Command {
	return append(finding.Kubectl(verb, f.target.Kind.Name(), f.target.Key.Name), args...)
}

// inTarget returns a fix that changes the target, with where to make that last.
func (f facts) inTarget(fix finding.Fix, change string) finding.Fix {
	return fix.AlsoIn(f.target.Deployer, "target", change)
}

// onWorkload returns a kubectl command on a workload.
func onWorkload(verb string, w *workload.Workload, args ...string) finding.Command {
	return append(finding.Kubectl(verb, "-n", w.Object.Namespace, w.String()), args...)
}

func rollout(verb string, w *workload.Workload) finding.Command {
	return finding.Kubectl("rollout", verb, "-n", w.Object.Namespace, w.String())
}

func toJSON[T any](value T) string {
	encoded, _ := json.Marshal(value) // Only maps, strings and API types are given.
	return string(encoded)
}
