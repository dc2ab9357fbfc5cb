package cause

import (
	"time"

	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
)

// recentChange is the age up to which a change to a server is worth mentioning.
const recentChange = time.Hour

// containerEnded explains an endpoint that is down although it still counts as ready, because its container has just ended.
// The container may be back in a moment, and then fail again.
func containerEnded(f endpointFacts) *finding.Finding {
	isDown := f.Finding.Is(finding.ServerNotListening, finding.ServerUnreachable, finding.ServerRejectsAPIServer, finding.CallsFailing)
	if f.pod == nil || !isDown {
		return nil
	}
	end := f.pod.LastEnd
	if end.Container == "" || end.Replaced && f.now.Sub(end.Time) > verify.RecentFailure {
		if f.pod.State > workload.Terminating { // A webhook may refuse the update of the EndpointSlice.
			return f.whyPodIsNotReady(f.pod).WithEvidence("The Service's EndpointSlice still lists the Pod as ready")
		}
		return nil
	}
	found := finding.New(finding.ContainerEnded, end.Container, f.pod.Key, end.How)
	if end.OutOfMemory {
		return found.WithFix(finding.RaiseMemoryLimit)
	}
	logs := finding.Kubectl("logs", "-n", f.pod.Key.Namespace, f.pod.Key.Name, "-c", end.Container)
	if end.Replaced {
		logs = append(logs, "--previous")
	}
	return found.WithCommands(logs)
}

// outOfMemory warns of the servers that pass now and were recently OOM-killed, since that is likely to happen again.
func (c Case) outOfMemory(now time.Time) (found []*finding.Finding) {
	for _, pod := range c.pods() {
		if end := pod.LastEnd; end.OutOfMemory && now.Sub(end.Time) < recentChange {
			found = append(found, finding.New(finding.ServerOutOfMemory, end.Container, pod.Key).
				WithEvidence("The container ended "+verify.Ago(end.Time, now)+" ("+end.How+")"))
		}
	}
	return found
}
