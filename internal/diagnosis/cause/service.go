package cause

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
)

// maxQuoteLength is the most that a finding quotes of a message or a name from the cluster.
const maxQuoteLength = 300

func noSelector(f endpointFacts) *finding.Finding {
	if !f.Finding.Is(finding.NoEndpoints) || len(f.seen.Selector)+len(f.seen.Endpoints) > 0 {
		return nil
	}
	return finding.New(finding.NoSelector)
}

// selectorTooWide explains a failing Pod that the Service selects by mistake. It needs a passing Pod of another workload, to
// tell which workload is the server.
func selectorTooWide(f endpointFacts) *finding.Finding {
	// A Pod that has a certificate for the name is meant to serve it.
	if f.pod == nil || f.Endpoint.Chain != nil && verify.NameFault(f.Endpoint.Chain[0], f.Server.Host()) == nil {
		return nil
	}
	for _, server := range f.replicas() {
		// If the owners could not be read, two ReplicaSets may belong to the same Deployment.
		if server.Fails() || server.Endpoint.Chain == nil || server.pod.Controller == f.pod.Controller ||
			strings.HasPrefix(f.pod.Controller, "replicaset/") && f.evidence.Gaps.Any() {
			continue
		}
		service := f.Server.Service
		found := finding.New(finding.SelectorTooWide, service, cmp.Or(f.pod.Controller, "pod/"+f.pod.Key.Name))
		if key := distinguishingLabel(server, f.pod); key != "" {
			patch := map[string]map[string]labels.Set{"spec": {"selector": {key: server.pod.Labels[key]}}}
			return found.WithFix("Add a label to the selector that only the server's Pods have").
				WithCommands(f.service().Kubectl("patch", "-p", toJSON(patch))).
				WithDeployerAdvice(f.seen.Deployer, "Service", "add "+key+"="+server.pod.Labels[key]+" to the Service's selector")
		}
		return found
	}
	return nil
}

// distinguishingLabel returns the key of a label in the server's Pod template that the stranger lacks, or "". It avoids
// labels that change with a release.
func distinguishingLabel(server endpointFacts, stranger *workload.Pod) string {
	if server.owner() == nil {
		return ""
	}
	own := server.owner().PodLabels
	for _, key := range slices.Concat([]string{"app.kubernetes.io/component", "app.kubernetes.io/name"}, slices.Sorted(maps.Keys(own))) {
		isStable := !strings.Contains(key, "version") && !strings.Contains(key, "chart")
		if own.Has(key) && own[key] == server.pod.Labels[key] && own[key] != stranger.Labels[key] && isStable {
			return key
		}
	}
	return ""
}

func oldReplicaSet(f endpointFacts) *finding.Finding {
	if f.owner() == nil || !f.pod.Outdated {
		return nil
	}
	state := "under way, or stuck"
	if f.owner().DeadlineExceeded {
		state = "stuck"
	}
	return finding.New(finding.OldReplicaSet, f.owner(), state).WithCommands(rollout("status", f.owner())).WithFixFirst(f.admitOwnPods())
}
