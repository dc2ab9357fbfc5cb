package workload

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestTheFlagsOfAnAPIServer(t *testing.T) {
	for container, want := range map[string]APIServer{
		"{command: [kube-apiserver, --etcd-servers=a]}":                                           {FlagsSeen: true},
		"{command: [kube-apiserver, --etcd-servers=a, --enable-aggregator-routing=true]}":         {FlagsSeen: true, AggregatorRouting: true},
		"{command: [kube-apiserver, --etcd-servers=a, --enable-aggregator-routing=false]}":        {FlagsSeen: true},
		"{args: [--etcd-servers, a, --egress-selector-config-file, b]}":                           {FlagsSeen: true, EgressSelector: true},
		"{command: [sh, -c, 'exec kube-apiserver --etcd-servers=a --enable-aggregator-routing']}": {FlagsSeen: true, AggregatorRouting: true},
		"{command: [start-from-a-file]}":                                                          {},
	} {
		var parsed corev1.Container
		if err := yaml.UnmarshalStrict([]byte(container), &parsed); err != nil {
			t.Fatal(err)
		}
		if got := newAPIServer(parsed); got != want {
			t.Errorf("%s: got %+v", container, got)
		}
	}
}
