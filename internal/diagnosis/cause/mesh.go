package cause

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
)

// meshAnnotations has, for the name of each mesh's sidecar, the annotation that lets inbound ports bypass it.
var meshAnnotations = map[string]string{
	"istio-proxy":   "traffic.sidecar.istio.io/excludeInboundPorts",
	"linkerd-proxy": "config.linkerd.io/skip-inbound-ports",
}

func meshSidecar(f endpointFacts) *finding.Finding {
	found := finding.New(finding.SidecarAnswers, f.Endpoint.Port())
	switch {
	case f.Endpoint.Chain != nil && verify.IsMeshCertificate(f.Endpoint.Chain[0]):
		found = found.WithEvidence("The certificate has a SPIFFE URI and no DNS name")
	case f.Finding.Is(finding.ServerIntercepted):
	case f.Finding.Is(finding.ServerRejectsAPIServer) && f.Endpoint.Proxied.Outcome == probe.Dropped && f.isInMesh():
		found = finding.New(finding.SidecarRejects, f.Endpoint.Port()).
			WithEvidence("A port-forward bypasses the sidecar, and the port is not excluded from the mesh")
	default:
		return nil
	}
	if w := f.owner(); w != nil {
		for _, container := range f.pod.Containers {
			if key := meshAnnotations[container.Name]; key != "" {
				ports := strings.TrimPrefix(f.pod.InboundPorts[key]+","+f.Endpoint.Port(), ",")
				metadata := metav1.ObjectMeta{Annotations: map[string]string{key: ports}}
				patch := map[string]map[string]map[string]metav1.ObjectMeta{"spec": {"template": {"metadata": metadata}}}
				found = found.WithCommands(onWorkload("patch", w, "-p", toJSON(patch))).
					WithDeployerAdvice(w.Deployer, w.Object.Kind, "give the Pods the annotation "+key+"="+ports)
			}
		}
	}
	return found
}

// isInMesh reports whether the Pod has a sidecar that the endpoint's port does not bypass.
func (f endpointFacts) isInMesh() bool {
	return f.pod != nil && slices.ContainsFunc(f.pod.Containers, func(container workload.Container) bool {
		key, isSidecar := meshAnnotations[container.Name]
		return isSidecar && !slices.Contains(strings.Split(strings.ReplaceAll(f.pod.InboundPorts[key], " ", ""), ","), f.Endpoint.Port())
	})
}
