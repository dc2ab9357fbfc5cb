package cause

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/pkg/bundle"
)

// Presentation is what one endpoint of a workload was seen to present.
type Presentation struct {
	Pod types.NamespacedName
	// Certificate is the fingerprint of the presented certificate. It is empty if no certificate was seen.
	Certificate bundle.Fingerprint
	// Secret is the mounted Secret that now holds the presented certificate, if any does. Otherwise Unloaded is the mounted
	// certificate that the endpoint should present.
	Secret   types.NamespacedName
	Unloaded bundle.Fingerprint
}

func (f endpointFacts) presentation() Presentation {
	p := Presentation{Pod: f.Endpoint.Pod}
	if f.Endpoint.Chain != nil {
		p.Certificate = bundle.FingerprintOf(f.Endpoint.Chain[0].Raw)
	}
	if presented := f.presented(); presented != nil {
		p.Secret = presented.mount.Secret.Key
	} else if unloaded := f.unloaded(); unloaded.isMounted() {
		p.Unloaded = bundle.FingerprintOf(unloaded.chain[0].Raw)
	}
	return p
}

// RestartOutcome judges a restart by the certificates that the workload's Pods present afterwards, whether or not their
// calls pass. stale is the Pod that caused the restart. It is zero if another leader began the restart.
func RestartOutcome(w *workload.Workload, stale StalePod, seen []Presentation) *finding.Finding {
	wanted, loaded := w.Restarts.Latest(), map[types.NamespacedName]bool{}
	for _, p := range seen {
		if p.Certificate != "" && (p.Certificate == stale.Presented || p.Unloaded != "" && p.Unloaded == wanted) {
			return RestartFailure(w)
		}
		// The Secret may have been renewed again since. A Pod's other ports may present anything.
		loaded[p.Pod] = loaded[p.Pod] || p.Certificate != "" && (p.Certificate == wanted || p.Secret.Name != "" && p.Secret == stale.Secret)
	}
	switch {
	case !w.Finished():
		return RestartFailure(w)
	case len(loaded) == 0 || slices.Contains(slices.Collect(maps.Values(loaded)), false):
		return finding.New(finding.RestartUnconfirmed, w.Describe()).
			WithCommands(finding.Command{"cainjector", "status", "-n", w.Object.Namespace})
	}
	return finding.New(finding.RestartSucceeded, w.Describe())
}
