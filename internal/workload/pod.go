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
	// InboundPorts has the annotations that list ports for a service mesh to leave alone.
	InboundPorts map[string]string
	Mounts       []Mount
	State        State
	// Detail is Kubernetes' own words on the state, and Container is the one that it is about.
	Detail, Container string

	// Controller is the lower-case KIND/NAME of what made the Pod, or empty.
	Controller string
	// Owner is nil unless that leads to a Deployment, a StatefulSet or a DaemonSet, and it was read.
	Owner *Workload
	// Outdated is true if the Pod is of an old ReplicaSet.
	Outdated bool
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
	// SubPath is true if it is mounted by subPath, which the kubelet never updates.
	SubPath bool
	// Secret is nil unless it was read. Missing is true if it does not exist.
	Secret  *Secret
	Missing bool
}

func newPod(pod *corev1.Pod) Pod {
	p := Pod{Key: client.ObjectKeyFromObject(pod), Labels: labels.Merge(pod.Labels, nil), Controller: controllerOf(pod)}
	p.InboundPorts = maps.Clone(pod.Annotations)
	maps.DeleteFunc(p.InboundPorts, func(key, _ string) bool { return !strings.HasSuffix(strings.ToLower(key), "ports") })
	subPath := map[string]bool{} // It has a key for each volume that is mounted.
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		p.Containers = append(p.Containers, container.Name)
		for _, port := range container.Ports {
			if port.Protocol == corev1.ProtocolTCP {
				p.Ports = append(p.Ports, strconv.Itoa(int(port.ContainerPort)))
			}
		}
		for _, mount := range container.VolumeMounts {
			subPath[mount.Name] = subPath[mount.Name] || mount.SubPath+mount.SubPathExpr != ""
		}
	}
	for _, volume := range pod.Spec.Volumes {
		if bySubPath, mounted := subPath[volume.Name]; mounted {
			p.Mounts = append(p.Mounts, mountsOf(volume, bySubPath)...)
		}
	}
	p.State, p.Container, p.Detail = stateOf(pod)
	return p
}

func controllerOf(object metav1.Object) string {
	if owner := metav1.GetControllerOf(object); owner != nil {
		return strings.ToLower(owner.Kind) + "/" + owner.Name
	}
	return ""
}

func mountsOf(volume corev1.Volume, subPath bool) (mounts []Mount) {
	add := func(name string, items []corev1.KeyToPath, optional *bool) {
		mount := Mount{Name: name, Optional: ptr.Deref(optional, false), SubPath: subPath}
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

func stateOf(pod *corev1.Pod) (_ State, container, detail string) {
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
		case status.Ready:
		case ended != nil && (ended.ExitCode != 0 || status.RestartCount > 0):
			return Crashing, status.Name, fmt.Sprintf("%s, exit code %d", ended.Reason, ended.ExitCode)
		case waiting != nil:
			return Pending, status.Name, strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": ")
		}
	}
	if pod.Status.Phase == corev1.PodPending {
		return Pending, "", ""
	}
	return NotReady, "", ""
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
	// Changed is when its data was last written, as far as its metadata shows.
	Changed time.Time
}

func newSecret(secret *corev1.Secret) *Secret {
	s := &Secret{
		Key:          client.ObjectKeyFromObject(secret),
		Certificates: map[string]bundle.Set{},
		Consents:     secret.Annotations[sources.ConsentAnnotation] == "true",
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
