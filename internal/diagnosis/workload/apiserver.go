package workload

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cainjector/cainjector/internal/cluster/kube"
)

// APIServer is what the Pod of an API server shows of how it calls webhooks.
type APIServer struct {
	// FlagsSeen is false if no Pod shows the API server's flags, as on a managed cluster.
	FlagsSeen bool
	// AggregatorRouting is true if the API server dials a Service's endpoints, and not the cluster IP.
	AggregatorRouting bool
	// EgressSelector is true if the API server may send its calls through a tunnel.
	EgressSelector bool
	Proxy          httpproxy.Config
}

// APIServer reads the Pod of an API server, which it finds by kubeadm's label.
func (r *Reader) APIServer(ctx context.Context) APIServer {
	kubeadm := client.MatchingLabels{"component": "kube-apiserver"}
	pods, _ := kube.List[corev1.Pod](ctx, r.Client, client.InNamespace(metav1.NamespaceSystem), kubeadm, client.Limit(1))
	if len(pods) == 0 {
		return APIServer{}
	}
	return newAPIServer(pods[0].Spec.Containers[0])
}

func newAPIServer(container corev1.Container) (server APIServer) {
	for argument := range strings.FieldsSeq(strings.Join(slices.Concat(container.Command, container.Args), " ")) {
		switch flag, value, _ := strings.Cut(argument, "="); flag {
		case "--etcd-servers": // Every API server has this flag, so a Pod without it takes its flags from elsewhere.
			server.FlagsSeen = true
		case "--enable-aggregator-routing":
			server.AggregatorRouting = value != "false"
		case "--egress-selector-config-file":
			server.EgressSelector = true
		}
	}
	for _, variable := range container.Env {
		switch strings.ToUpper(variable.Name) {
		case "HTTPS_PROXY":
			server.Proxy.HTTPSProxy = variable.Value
		case "NO_PROXY":
			server.Proxy.NoProxy = variable.Value
		}
	}
	return server
}
