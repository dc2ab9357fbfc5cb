package cause

import (
	"cmp"
	"fmt"
	"net"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/diagnosis/workload"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
	"github.com/cainjector/cainjector/internal/text"
)

// metricsOrProbePort matches the name of a port for metrics or probes. Such a port may present the server's certificate, and yet
// serves no webhook.
var metricsOrProbePort = regexp.MustCompile(`metric|prom|health|probe|pprof|debug`)

func isMetricsOrProbePort(pod *workload.Pod, port string) bool {
	for name, number := range pod.PortNames {
		if number == port && metricsOrProbePort.MatchString(name) {
			return true
		}
	}
	return false
}

// PortsToTry returns the other ports of one of a server's Pods, if the server's calls may go to the wrong port. For a server
// that passes, it returns the current port too.
func (c Case) PortsToTry(server target.Server) (endpoints []probe.Endpoint) {
	for _, r := range slices.Concat(c.Verdict.Verdicts, c.Verdict.FailedCalls) {
		f := c.facts(r, time.Time{})
		pod, current := f.podWithWrongPort()
		if r.Server != server || pod == nil {
			continue
		}
		ports := slices.Clone(pod.Ports)
		for _, p := range f.seen.Ports {
			ports = append(ports, targetPortOf(p, pod))
		}
		slices.Sort(ports)
		for _, port := range slices.Compact(ports) {
			if port == current && !r.Fails() || port != "" && port != current && !isMetricsOrProbePort(pod, port) {
				endpoints = append(endpoints, probe.Endpoint{Pod: pod.Key, Address: net.JoinHostPort(pod.IP, port)})
			}
		}
		return endpoints
	}
	return nil
}

// podWithWrongPort returns a ready Pod of a server whose calls may go to the wrong port. It also returns the port that gets
// the calls, if any port does.
func (f endpointFacts) podWithWrongPort() (_ *workload.Pod, port string) {
	switch worst := f.evidence.Worst(); {
	case f.Finding.Is(finding.ServicePortNotFound, finding.NoEndpoints) && worst != nil && worst.State == workload.Ready:
		return worst, ""
	case f.Finding.Is(finding.ServerNotListening, finding.ServerHandshakeFailed),
		f.Finding.Is(finding.ServerUnreachable) && f.Endpoint.Own.Outcome == probe.Refused,
		f.Fails() && f.Endpoint.Chain != nil && verify.NameFault(f.Endpoint.Chain[0], f.Server.Host()) != nil:
		return f.pod, f.Endpoint.Port()
	case f.Finding == nil && f.target.Kind.Name() == target.KindAPIService && f.pod != nil && isMetricsOrProbePort(f.pod, f.Endpoint.Port()):
		return f.pod, f.Endpoint.Port()
	case f.Finding.Is(finding.ServerCallFailed):
		// The port has passed the handshake. Only its name, or an aggregated API's answer, can show that it is the wrong
		// port.
		for _, replica := range f.replicas() {
			if port := replica.Endpoint.Port(); isMetricsOrProbePort(replica.pod, port) || f.Call == nil {
				return replica.pod, port
			}
		}
	}
	return nil, ""
}

// targetPortOf returns the number of the Pod's port behind a port of a Service, or "".
func targetPortOf(p corev1.ServicePort, pod *workload.Pod) string {
	if p.TargetPort.Type == intstr.String {
		return pod.PortNames[p.TargetPort.StrVal]
	}
	return p.TargetPort.String()
}

// otherPort explains a failure by a wrong port, if the Pod passes on exactly one other port.
func otherPort(f endpointFacts) *finding.Finding {
	pod, current := f.podWithWrongPort()
	passing := slices.DeleteFunc(slices.Clone(f.otherPorts), func(e probe.Endpoint) bool { return !f.passes(e.Chain) })
	// Another targetPort would take the calls away from a replica that serves them, as during a rollout.
	servedElsewhere := f.Fails() && f.pod != nil && slices.ContainsFunc(f.replicas(), func(r endpointFacts) bool { return !r.Fails() })
	if pod == nil || len(passing) != 1 || passing[0].Port() == current || servedElsewhere {
		return nil
	}
	port := passing[0].Port()
	if f.Finding.Is(finding.ServicePortNotFound) {
		return f.portMoved(pod, port)
	}
	wrong := cmp.Or(current, text.Quote(f.seen.TargetPort.StrVal))
	patch := fmt.Sprintf(`{"spec":{"ports":[{"port":%d,"targetPort":%s}]}}`, f.Server.Port, port)
	return finding.New(finding.WrongTargetPort, f.Server.Service, wrong, port).WithCommands(f.service().Kubectl("patch", "-p", patch)).
		WithDeployerAdvice(f.seen.Deployer, "Service", "set the Service's targetPort to "+port)
}

// oldConnectionInUse warns of an aggregated API that passes although its targetPort is wrong. The API server keeps its
// connection to the earlier port for as long as that Pod runs, and an APIService that skips verification accepts any port's
// certificate.
func (f endpointFacts) oldConnectionInUse() *finding.Finding {
	if f.Finding != nil || slices.ContainsFunc(f.verdict.Verdicts, verify.EndpointVerdict.Fails) {
		return nil
	}
	return otherPort(f).WithReason(finding.OldConnectionInUse).
		WithConsequence("So calls pass only over a connection that was already open, and will fail once the API server connects again")
}

// portMoved returns the fix for a Service that lacks the port which the target calls. It patches the target if the target
// names the Pod's own port, or if another target calls the port that the Service has. Otherwise it patches the Service,
// which repairs all of that Service's targets.
func (f endpointFacts) portMoved(pod *workload.Pod, podPort string) *finding.Finding {
	i := slices.IndexFunc(f.seen.Ports, func(p corev1.ServicePort) bool { return targetPortOf(p, pod) == podPort })
	if i < 0 && len(f.seen.Ports) != 1 {
		return nil
	}
	offered := target.Server{Service: f.Server.Service, Port: f.seen.Ports[max(i, 0)].Port}
	isCalled := slices.ContainsFunc(f.others, func(t *target.Target) bool {
		return slices.ContainsFunc(t.Fields, func(field target.Field) bool { return field.Server == offered })
	})
	found := &finding.Finding{
		Evidence: []string{fmt.Sprintf("The Service has port %d, and its Pods pass the checks on port %s", offered.Port, podPort)},
	}
	if i >= 0 && (isCalled || podPort == fmt.Sprint(f.Server.Port)) {
		var patch []patchOperation
		for _, field := range f.target.FieldsOf(f.Server) {
			port := path.Dir(field.Pointer) + "/service/port"
			patch = append(patch, patchOperation{"test", port, intstr.FromInt32(f.Server.Port)},
				patchOperation{"replace", port, intstr.FromInt32(offered.Port)})
		}
		return found.WithFix("Have the target call port %d", offered.Port).WithCommands(f.onTarget("patch", "--type=json", "-p", toJSON(patch))).
			WithDeployerAdvice(f.target.Deployer, "target", fmt.Sprintf("set the Service's port to %d", offered.Port))
	}
	item := fmt.Sprintf("/spec/ports/%d/", max(i, 0))
	patch := []patchOperation{
		{"test", item + "port", intstr.FromInt32(offered.Port)}, {"replace", item + "port", intstr.FromInt32(f.Server.Port)},
	}
	if i < 0 {
		patch = append(patch, patchOperation{"replace", item + "targetPort", intstr.Parse(podPort)})
	}
	return found.WithFix("Move the Service's port to %d", f.Server.Port).
		WithCommands(f.service().Kubectl("patch", "--type=json", "-p", toJSON(patch))).
		WithDeployerAdvice(f.seen.Deployer, "Service", fmt.Sprintf("set the Service's port to %d", f.Server.Port))
}

// noPortPasses lists the declared ports of a Pod that does not listen on the Service's targetPort, if no other port is known
// to be right.
func noPortPasses(f endpointFacts) *finding.Finding {
	if !f.Finding.Is(finding.ServerNotListening) || f.pod == nil {
		return nil
	}
	return (&finding.Finding{Fix: f.Finding.Fix}).
		WithEvidence("The Pod's containers declare these ports: " + cmp.Or(strings.Join(f.pod.Ports, ", "), "none"))
}
