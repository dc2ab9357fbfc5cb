// Package workload reads what stands behind a server: its Pods, their owners, and the certificates that they mount. It also
// restarts a workload.
//
// It gathers the evidence that packages cause and coldstart explain. Each object is reduced as it arrives. Of a Secret, only
// the certificates are kept.
package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/finding"
)

// Pod is the reduced form of a Pod.
type Pod struct {
	Key            types.NamespacedName
	Labels         labels.Set
	ServiceAccount string
	// Containers has the init containers last. Ports has the TCP ports that all the containers declare.
	Containers []Container
	Ports      []string
	// PortNames maps the name of each named port to its number.
	PortNames   map[string]string
	IP, Node    string
	HostNetwork bool
	// NeedsReadyNode is false if the Pod names its Node, or tolerates the taint of a Node that is not ready.
	NeedsReadyNode bool
	// AutomountsToken is nil if the Pod leaves that setting to its ServiceAccount. ProjectsToken is true if the Pod has a
	// volume with a token.
	AutomountsToken *bool
	ProjectsToken   bool
	// ReadySince is when the Pod last became ready.
	ReadySince time.Time
	// InboundPorts has the annotations that list ports for a service mesh to leave alone.
	InboundPorts map[string]string
	Mounts       []Mount
	State        State
	// Detail is Kubernetes' own message on the state, and Container is the container that the message is about.
	Detail, Container string
	// Started is when Container was started, or else the Pod. StartupTime is how long the container's probes allow it to
	// take to become ready.
	Started     time.Time
	StartupTime time.Duration
	// LastEnd is the latest termination of a long-running container. It is zero if no such container has ended.
	LastEnd ContainerEnd

	// Warning is the Pod's latest Warning Event, and Log has the last lines or errors of its container. Only an
	// investigation reads these fields.
	Warning string
	Log     []string
	uid     types.UID
	// Controller is the lower-case KIND/NAME of the Pod's controller, or empty.
	Controller string
	// Owner is the Deployment, StatefulSet or DaemonSet that controls the Pod. It is nil if there is no such workload, or it
	// was not read.
	Owner *Workload
	// Outdated is true if the Pod belongs to an old ReplicaSet.
	Outdated bool
}

// Container is the reduced form of a container.
type Container struct {
	Name, Image string
	Ports       []string
}

// ContainerAt returns the container that declares a port, or else the first container.
func (p *Pod) ContainerAt(port string) Container {
	return p.Containers[max(0, slices.IndexFunc(p.Containers, func(c Container) bool { return slices.Contains(c.Ports, port) }))]
}

// ContainerEnd says when and how a container ended.
type ContainerEnd struct {
	Container, How string
	Time           time.Time
	OutOfMemory    bool
	// Replaced is true if the container has been restarted, or is about to be.
	Replaced bool
}

// State says whether a Pod is ready, and if not, why.
type State int

// The states of a Pod.
const (
	Ready State = iota
	Terminating
	NotReady
	Pending
	Crashing
)

const oomKilled = "OOMKilled"

// recentCrash is how long after a restart a running container that is not ready still counts as crashing.
const recentCrash = time.Minute

func fromTemplate(namespace string, template corev1.PodTemplateSpec) Pod {
	template.Namespace = namespace
	return newPod(&corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, time.Time{})
}

func newPod(pod *corev1.Pod, now time.Time) Pod {
	p := Pod{Key: client.ObjectKeyFromObject(pod), Labels: labels.Merge(pod.Labels, nil), Controller: controllerOf(pod)}
	p.InboundPorts = maps.Clone(pod.Annotations)
	maps.DeleteFunc(p.InboundPorts, func(key, _ string) bool { return !strings.HasSuffix(strings.ToLower(key), "ports") })
	p.PortNames, p.IP, p.HostNetwork, p.uid = map[string]string{}, pod.Status.PodIP, pod.Spec.HostNetwork, pod.UID
	p.Node, p.ServiceAccount = pod.Spec.NodeName, cmp.Or(pod.Spec.ServiceAccountName, "default")
	p.NeedsReadyNode = p.Node == "" && !slices.ContainsFunc(pod.Spec.Tolerations, toleratesNotReady)
	p.AutomountsToken, p.ProjectsToken = pod.Spec.AutomountServiceAccountToken, slices.ContainsFunc(pod.Spec.Volumes, projectsToken)
	paths := map[string]string{}
	subPath := map[string]bool{} // It has a key for each volume that is mounted.
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		first := len(p.Ports)
		for _, port := range container.Ports {
			number := strconv.Itoa(int(port.ContainerPort))
			if cmp.Or(port.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP {
				p.Ports, p.PortNames[port.Name] = append(p.Ports, number), number
			}
		}
		p.Containers = append(p.Containers, Container{Name: container.Name, Image: container.Image, Ports: slices.Clip(p.Ports[first:])})
		for _, mount := range container.VolumeMounts {
			paths[mount.Name] = mount.MountPath
			subPath[mount.Name] = subPath[mount.Name] || mount.SubPath+mount.SubPathExpr != ""
		}
	}
	for _, volume := range pod.Spec.Volumes {
		if bySubPath, mounted := subPath[volume.Name]; mounted {
			p.Mounts = append(p.Mounts, mountsOf(volume, paths[volume.Name], bySubPath)...)
		}
	}
	delete(p.PortNames, "")
	p.readStatus(pod, now)
	return p
}

func toleratesNotReady(t corev1.Toleration) bool {
	return t.ToleratesTaint(klog.Background(), &corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}, false)
}

func projectsToken(volume corev1.Volume) bool {
	return volume.Projected != nil &&
		slices.ContainsFunc(volume.Projected.Sources, func(s corev1.VolumeProjection) bool { return s.ServiceAccountToken != nil })
}

// AsObject returns the Pod, for a command to act on.
func (p *Pod) AsObject() finding.Object {
	return finding.Object{Noun: "Pod", Resource: "pod", Key: p.Key}
}

// Account returns the Pod's ServiceAccount.
func (p *Pod) Account() types.NamespacedName {
	return types.NamespacedName{Namespace: p.Key.Namespace, Name: p.ServiceAccount}
}

// IsUnschedulable reports whether the scheduler has found no Node for the Pod.
func (p *Pod) IsUnschedulable() bool {
	return strings.HasPrefix(p.Detail, corev1.PodReasonUnschedulable)
}

func (p *Pod) readStatus(pod *corev1.Pod, now time.Time) {
	p.State, p.Container, p.Detail = stateOf(pod, now)
	p.Started, p.StartupTime = startOf(pod, p.Container)
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			p.ReadySince = condition.LastTransitionTime.Time
		}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		if ended == nil || ended.ExitCode == 0 && status.RestartCount == 0 { // An init container has done its work.
			continue
		}
		// The container that keeps the Pod from being ready takes precedence over any other container.
		if status.Name == p.Container || p.State != Crashing && !ended.FinishedAt.Time.Before(p.LastEnd.Time) {
			p.LastEnd = ContainerEnd{
				Container: status.Name, How: describeEnd(pod, status.Name, ended), Time: ended.FinishedAt.Time,
				OutOfMemory: ended.Reason == oomKilled, Replaced: status.State.Terminated == nil,
			}
		}
	}
}

// startOf returns when a container was started, or else the Pod, and how long the container's probes give it to become ready.
func startOf(pod *corev1.Pod, name string) (started time.Time, allowed time.Duration) {
	started = ptr.Deref(pod.Status.StartTime, metav1.Time{}).Time
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == name && status.State.Running != nil {
			started = status.State.Running.StartedAt.Time
		}
	}
	for _, container := range pod.Spec.Containers {
		if container.Name == name {
			startup, readiness := ptr.Deref(container.StartupProbe, corev1.Probe{}), ptr.Deref(container.ReadinessProbe, corev1.Probe{})
			seconds := startup.InitialDelaySeconds + startup.FailureThreshold*startup.PeriodSeconds + readiness.InitialDelaySeconds
			allowed = time.Duration(seconds) * time.Second
		}
	}
	return started, allowed
}

func controllerOf(object metav1.Object) string {
	if owner := metav1.GetControllerOf(object); owner != nil {
		return strings.ToLower(owner.Kind) + "/" + owner.Name
	}
	return ""
}

func stateOf(pod *corev1.Pod, now time.Time) (_ State, container, detail string) {
	if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
		return Terminating, "", ""
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			return Ready, "", ""
		} else if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return Pending, "", condition.Reason + ": " + condition.Message
		}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		switch waiting := status.State.Waiting; {
		case status.Ready, status.State.Running != nil && now.Sub(status.State.Running.StartedAt.Time) > recentCrash:
		case ended != nil && (ended.ExitCode != 0 || status.RestartCount > 0):
			return Crashing, status.Name, describeEnd(pod, status.Name, ended)
		case waiting != nil:
			return Pending, status.Name, strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": ")
		}
	}
	if pod.Status.Phase == corev1.PodPending {
		return Pending, "", ""
	}
	if i := slices.IndexFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return !s.Ready }); i >= 0 {
		return NotReady, pod.Status.ContainerStatuses[i].Name, ""
	}
	return NotReady, "", ""
}

func describeEnd(pod *corev1.Pod, name string, ended *corev1.ContainerStateTerminated) string {
	description := fmt.Sprintf("%s, exit code %d", ended.Reason, ended.ExitCode)
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if limit := container.Resources.Limits.Memory(); container.Name == name && ended.Reason == oomKilled && !limit.IsZero() {
			return description + ", with a memory limit of " + limit.String()
		}
	}
	return description
}
