package workload

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Role is what other workloads need one for.
type Role int

// The roles.
const (
	NoRole Role = iota
	NetworkPlugin
	KubeProxy
	// Injector is ours or cert-manager's.
	Injector
)

// cniDirectory matches those that hold a network plugin's configuration and binaries.
var cniDirectory = regexp.MustCompile(`/cni(/net\.d|/bin|/multus/net\.d)?/?$`)

func roleOf(kind string, template corev1.PodTemplateSpec) Role {
	pod := template.Spec
	switch {
	case injectors.Matches(labels.Set(template.Labels)):
		return Injector
	case kind != "DaemonSet" || !pod.HostNetwork:
		return NoRole
	case slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool {
		return v.HostPath != nil && cniDirectory.MatchString(v.HostPath.Path) && writesTo(pod, v.Name)
	}):
		return NetworkPlugin
	case slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool {
		return strings.Contains(c.Name+" "+c.Image+" "+strings.Join(c.Command, " "), "kube-proxy")
	}):
		return KubeProxy
	}
	return NoRole
}

// writesTo tells a network plugin from an agent that only inspects the node.
func writesTo(pod corev1.PodSpec, volume string) bool {
	return slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume && !m.ReadOnly })
	})
}
