package workload

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

func TestRoles(t *testing.T) {
	mounting := func(path, more string) string {
		return "{hostNetwork: true, volumes: [{name: v, hostPath: {path: " + path + "}}], initContainers: [{volumeMounts: [{name: v" + more + "}]}]}"
	}
	for spec, want := range map[string]Role{
		mounting("/etc/cni/net.d", ""):                 NetworkPlugin,
		mounting("/opt/cni/bin/", ""):                  NetworkPlugin,
		mounting("/etc/cni/net.d", ", readOnly: true"): NoRole,
		mounting("/etc", ""):                           NoRole,
		"{hostNetwork: true, containers: [{command: [/usr/local/bin/kube-proxy]}]}": KubeProxy,
		"{hostNetwork: true, containers: [{name: kube-rbac-proxy}]}":                NoRole,
	} {
		var template corev1.PodTemplateSpec
		if err := yaml.UnmarshalStrict([]byte(spec), &template.Spec); err != nil {
			t.Fatal(err)
		}
		if got := roleOf("DaemonSet", types.NamespacedName{}, template); got != want {
			t.Errorf("%s: got %d", spec, got)
		}
	}
	for namespace, want := range map[string]Role{"kube-system": TunnelAgent, "shop": NoRole} {
		if got := roleOf("Deployment", types.NamespacedName{Namespace: namespace, Name: "konnectivity-agent"}, corev1.PodTemplateSpec{}); got != want {
			t.Errorf("an agent in %s: got %d", namespace, got)
		}
	}
}
