// Package workload reads what stands behind a server: its Pods, their owners, and the certificates that they mount.
// Each object is reduced as it arrives. Of a Secret, only certificates are kept.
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
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/deployer"
	"github.com/cainjector/cainjector/pkg/bundle"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Pod is what is kept of one.
type Pod struct {
	Key    types.NamespacedName
	Labels labels.Set
	// Containers are their names, and Ports the TCP ports that they declare.
	Containers []string
	Ports      []string
	// PortNames has the number of each that has a name.
	PortNames   map[string]string
	IP, Node    string
	HostNetwork bool
	// ReadySince is when it last became ready.
	ReadySince time.Time
	// InboundPorts has the annotations that list ports for a service mesh to leave alone.
	InboundPorts map[string]string
	Mounts       []Mount
	State        State
	// Detail is Kubernetes' own words on the state, and Container is the one that it is about.
	Detail, Container string
	// LastEnd is the latest end of a container that is meant to go on. It is zero if there has been none.
	LastEnd ContainerEnd

	// Warning is its latest such Event, and Log the end of what its container last wrote. Only an investigation reads them.
	Warning string
	Log     []string
	uid     types.UID
	// Controller is the lower-case KIND/NAME of what made the Pod, or empty.
	Controller string
	// Owner is nil unless that leads to a Deployment, a StatefulSet or a DaemonSet, and it was read.
	Owner *Workload
	// Outdated is true if the Pod is of an old ReplicaSet.
	Outdated bool
}

// ContainerEnd says when and how a container ended.
type ContainerEnd struct {
	Container, How string
	Time           time.Time
	OutOfMemory    bool
	// Replaced is true if another has been started in its place, or is about to be.
	Replaced bool
}

// State says why a Pod is not ready.
type State int

// The states of a Pod.
const (
	Ready State = iota
	Terminating
	NotReady
	Pending
	Crashing
)

// Mount is a Secret that a container mounts.
type Mount struct {
	Name string
	// Keys, unless empty, are the only ones that are mounted.
	Keys     []string
	Optional bool
	// Path is where it is mounted.
	Path string
	// SubPath is true if it is mounted by subPath, which the kubelet never updates.
	SubPath bool
	// Secret is nil unless it was read. Missing is true if it does not exist.
	Secret  *Secret
	Missing bool
	// Issuance says why the Certificate that should make or renew it has not, if an investigation has found one.
	Issuance []string
}

const oomKilled = "OOMKilled"

// recentCrash is for how long a container that runs and is not ready counts as crashing, after a restart.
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
	p.Node = pod.Spec.NodeName
	paths := map[string]string{}
	subPath := map[string]bool{} // It has a key for each volume that is mounted.
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		p.Containers = append(p.Containers, container.Name)
		for _, port := range container.Ports {
			if number := strconv.Itoa(int(port.ContainerPort)); cmp.Or(port.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP {
				p.Ports, p.PortNames[port.Name] = append(p.Ports, number), number
			}
		}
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
	p.State, p.Container, p.Detail = stateOf(pod, now)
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
		// The container that keeps the Pod from being ready comes before any other.
		if status.Name == p.Container || p.State != Crashing && !ended.FinishedAt.Time.Before(p.LastEnd.Time) {
			p.LastEnd = ContainerEnd{
				Container: status.Name, How: describeEnd(pod, status.Name, ended), Time: ended.FinishedAt.Time,
				OutOfMemory: ended.Reason == oomKilled, Replaced: status.State.Terminated == nil,
			}
		}
	}
	return p
}

func controllerOf(object metav1.Object) string {
	if owner := metav1.GetControllerOf(object); owner != nil {
		return strings.ToLower(owner.Kind) + "/" + owner.Name
	}
	return ""
}

func mountsOf(volume corev1.Volume, path string, subPath bool) (mounts []Mount) {
	add := func(name string, items []corev1.KeyToPath, optional *bool) {
		mount := Mount{Name: name, Path: path, Optional: ptr.Deref(optional, false), SubPath: subPath}
		for _, item := range items {
			mount.Keys = append(mount.Keys, item.Key)
		}
		mounts = append(mounts, mount)
	}
	if secret := volume.Secret; secret != nil {
		add(secret.SecretName, secret.Items, secret.Optional)
	}
	for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
		if secret := source.Secret; secret != nil {
			add(secret.Name, secret.Items, secret.Optional)
		}
	}
	return mounts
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

// Secret is what is kept of one.
type Secret struct {
	Key types.NamespacedName
	// Certificates has the keys that hold any.
	Certificates map[string]bundle.Set
	// IssuedFor is the name of its cert-manager Certificate, or empty.
	IssuedFor string
	// Consents is true if it allows direct injection.
	Consents bool
	Deployer deployer.Deployer
	// Changed is when its data was last written, as far as its metadata shows.
	Changed time.Time
}

func newSecret(secret *corev1.Secret) *Secret {
	s := &Secret{
		Key:          client.ObjectKeyFromObject(secret),
		Certificates: map[string]bundle.Set{},
		Consents:     secret.Annotations[sources.ConsentAnnotation] == "true",
		Deployer:     deployer.Of(secret),
		Changed:      secret.CreationTimestamp.Time,
	}
	if name := secret.Annotations[sources.CertificateNameAnnotation]; len(validation.IsDNS1123Subdomain(name)) == 0 {
		s.IssuedFor = name
	}
	delete(secret.Data, corev1.TLSPrivateKeyKey)
	for key, value := range secret.Data {
		if certificates := bundle.Parse(value).Certificates; len(certificates) > 0 {
			s.Certificates[key] = certificates
		}
	}
	for _, entry := range secret.ManagedFields {
		if entry.Time != nil && entry.Time.After(s.Changed) && entry.FieldsV1 != nil &&
			strings.Contains(entry.FieldsV1.GetRawString(), `"f:data"`) {
			s.Changed = entry.Time.Time
		}
	}
	return s
}
