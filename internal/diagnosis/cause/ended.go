package cause

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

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
		return found.FixedBy(moreMemory(f.pod)).WithFixFirst(f.admitOwnPods())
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
			found = append(found, finding.New(finding.ServerOutOfMemory, end.Container, pod.Key).FixedBy(moreMemory(pod)).
				WithEvidence("The container ended "+verify.Ago(end.Time, now)+" ("+end.How+")"))
		}
	}
	return found
}

// moreMemory returns the fix for a Pod whose container was OOM-killed. Twice the limit is only a first try, since the need of
// the container is not known.
func moreMemory(pod *workload.Pod) finding.Fix {
	name, w := pod.LastEnd.Container, pod.Owner
	limit := memoryLimit(w, name)
	if limit.IsZero() {
		return finding.Fix{
			Text: "Give the container more memory, by a higher limit or a higher request",
			Hint: finding.Hint{Purpose: "To see the Pod's requests, limits and node", Command: pod.AsObject().Kubectl("describe")},
		}
	}
	limit.Mul(2)
	command := finding.Kubectl("set", "resources", "-n", w.Object.Namespace, w.String(), "-c", name, "--limits=memory="+limit.String())
	return finding.NewFix("Raise the container's memory limit, for example to "+limit.String(), command).
		WithDeployerAdvice(w.Deployer, w.Object.Kind, "raise the memory limit of container "+name)
}

// memoryLimit returns the limit of a container in a workload's template. It is zero if there is no limit, or w is nil.
func memoryLimit(w *workload.Workload, name string) resource.Quantity {
	if w == nil {
		return resource.Quantity{}
	}
	spec := w.PodTemplate().Spec
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		if container.Name == name {
			return *container.Resources.Limits.Memory()
		}
	}
	return resource.Quantity{}
}
