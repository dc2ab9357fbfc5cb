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

// Role is what other workloads need one for.
type Role int

// The roles.
const (
	NoRole Role = iota
	NetworkPlugin
	KubeProxy
	// TunnelAgent ends a tunnel, such as Konnectivity's, through which the API server may reach the cluster.
	TunnelAgent
	// Injector is ours or cert-manager's.
	Injector
)

// cniDirectory matches those that hold a network plugin's configuration and binaries.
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

// writesTo tells a network plugin from an agent that only inspects the node.
func writesTo(pod corev1.PodSpec, volume string) bool {
	return slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume && !m.ReadOnly })
	})
}
