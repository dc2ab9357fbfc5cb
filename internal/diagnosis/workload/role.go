package workload

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// Role says what the rest of the cluster needs a workload for.
type Role int

// The roles of a workload.
const (
	NoRole Role = iota
	NetworkPlugin
	KubeProxy
	// TunnelAgent is the cluster's end of a tunnel, such as Konnectivity, through which the API server may reach the
	// cluster.
	TunnelAgent
	// Injector is cainjector, or cert-manager's injector.
	Injector
)

// cniDirectory matches the directories that hold a network plugin's configuration and binaries.
var cniDirectory = regexp.MustCompile(`/cni(/net\.d|/bin|/multus/net\.d)?/?$`)

// tunnelAgent matches the names of the agents of Konnectivity, of Gardener's VPN and of the earlier tunnels of AKS.
var tunnelAgent = regexp.MustCompile(`^(konnectivity-agent|vpn-shoot|tunnelfront|aks-link)$`)

func roleOf(kind string, key types.NamespacedName, template corev1.PodTemplateSpec) Role {
	pod := template.Spec
	switch {
	case InjectorLabels.Matches(labels.Set(template.Labels)):
		return Injector
	case key.Namespace == metav1.NamespaceSystem &&
		(tunnelAgent.MatchString(key.Name) || tunnelAgent.MatchString(template.Labels["k8s-app"])):
		return TunnelAgent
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

// writesTo reports whether a Pod mounts a volume for writing. That tells a network plugin from an agent that only inspects
// the node.
func writesTo(pod corev1.PodSpec, volume string) bool {
	return slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume && !m.ReadOnly })
	})
}
