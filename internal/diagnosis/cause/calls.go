package cause

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
)

// settlingTime is how long a failure may outlast a rollout. The aggregator probes an APIService only every 30 seconds.
const settlingTime = time.Minute

// explainCall explains real calls that fail although every endpoint passes its own checks.
func explainCall(f endpointFacts, proxy httpproxy.Config) *finding.Finding {
	if wrongPort := otherPort(f); wrongPort != nil {
		return f.Finding.NarrowedTo(wrongPort)
	}
	if f.Finding.Cause == finding.PathNotServed {
		return f.withVersions(f.Finding)
	}
	if f.Finding.Cause != finding.Cause(finding.CallsFailing) { // The error has shown the cause, or may be another webhook's.
		return f.withLogs(f.Finding)
	}
	for _, replica := range f.replicas() {
		replica.Finding = f.Finding
		if ended := containerEnded(replica); ended != nil {
			return f.Finding.NarrowedTo(ended)
		}
	}
	lost := f.lostInNetwork()
	if cycle := f.cutOff(); cycle != nil && !f.siblingPasses() && (lost != nil || !f.Server.IsService()) {
		return f.Finding.Because(cycle)
	}
	if deeper := cmp.Or(f.sentToProxy(proxy), f.calledTooEarly(), lost); deeper != nil {
		return f.withLogs(f.Finding.NarrowedTo(deeper))
	}
	return f.Finding
}

// withLogs adds the kubectl logs commands to a finding whose fix is to read the server's log.
func (f endpointFacts) withLogs(found *finding.Finding) *finding.Finding {
	if !slices.Contains([]finding.Cause{finding.ReplyRejected, finding.HandlerAborts, finding.Cause(finding.ConversionFailed)}, found.Cause) {
		return found
	}
	return f.withLogCommands(found)
}

func (f endpointFacts) withLogCommands(found *finding.Finding) *finding.Finding {
	for _, replica := range f.replicas() {
		pod := replica.pod.Key
		found = found.WithCommands(finding.Kubectl("logs", "-n", pod.Namespace, pod.Name, "--all-containers", "--tail=50"))
	}
	return found
}

// sentToProxy explains calls that the API server sends to its HTTPS_PROXY. The evidence is the call's error, the environment
// of the API server's Pod, or the result of pods/proxy.
func (f endpointFacts) sentToProxy(settings httpproxy.Config) *finding.Finding {
	domain := f.Server.Host()
	if f.Server.IsService() {
		domain = ".svc"
	}
	found := finding.New(finding.CallsGoToProxy, f.Server.Host(), domain)
	proxy, _ := settings.ProxyFunc()(&url.URL{Scheme: "https", Host: f.Server.String()}) // Go uses no proxy that it cannot parse.
	switch {
	case f.siblingPasses():
	case proxy != nil:
		return found.WithEvidence("The API server's Pod has the proxy " + proxy.Host + ", and its NO_PROXY does not cover the host")
	case f.Call.Outcome == probe.ProxyFailed,
		slices.ContainsFunc(f.seen.Endpoints, func(e probe.Endpoint) bool { return e.Proxied.Outcome == probe.ProxyFailed }):
		return found
	}
	return nil
}

// calledTooEarly explains a real call whose connection was refused, because a Pod has only just become ready.
func (f endpointFacts) calledTooEarly() *finding.Finding {
	if f.Call.Outcome != probe.Refused {
		return nil
	}
	return f.podJustReady()
}

// podJustReady explains a request that may have come before kube-proxy knew of a new Pod, or before that Pod listened. It
// returns nil unless every replica passes now.
func (f endpointFacts) podJustReady() *finding.Finding {
	replicas := f.replicas()
	i := slices.IndexFunc(replicas, func(r endpointFacts) bool { return f.now.Sub(r.pod.ReadySince).Abs() < settlingTime })
	if i < 0 || slices.ContainsFunc(replicas, endpointFacts.Fails) {
		return nil
	}
	pod := replicas[i].pod
	return finding.New(finding.PodJustReady, pod.Key).WithEvidence("The Pod became ready " + verify.Ago(pod.ReadySince, f.now)).
		WithCommands(finding.Command{"cainjector", "status", "--wait", f.target.Kind.Name() + "/" + f.target.Key.Name})
}

// siblingPasses reports whether a real call to another webhook of the same server has passed, which proves that the network
// path works.
func (f endpointFacts) siblingPasses() bool {
	return slices.ContainsFunc(f.verdict.Calls, func(c verify.FieldCall) bool {
		return c.Field.Server == f.Server && c.Result == verify.CallPassed
	})
}

// lostInNetwork explains a failed real call by the part of its path that our own checks bypass, such as the cluster IP. It
// returns nil unless our checks have proved the rest of the path.
func (f endpointFacts) lostInNetwork() *finding.Finding {
	w, outcome, hasClusterIP := f.Call.Field.Webhook, f.Call.Outcome, f.seen.ClusterIP != ""
	// These errors mean that the API server never got a connection.
	unconnected := f.Call.Failure.Dialled() != "" || strings.Contains(f.Call.Failure.Text, "waiting for connection")
	results := slices.DeleteFunc(slices.Clone(f.verdict.Verdicts), func(r verify.EndpointVerdict) bool { return r.Server != f.Server })
	unproven := len(results) == 0 || slices.ContainsFunc(results, func(r verify.EndpointVerdict) bool {
		return r.Finding != nil || hasClusterIP && !r.Endpoint.Proxied.Outcome.Arrived()
	})
	switch {
	case outcome == probe.Dropped && !unconnected:
		return finding.New(finding.HandlerAborts, w.Path)
	case outcome == probe.Silent && !unconnected && f.siblingPasses():
		return finding.New(finding.HandlerTooSlow, w.Path, w.Timeout).FixedBy(f.timeoutFix())
	case unproven || f.siblingPasses() || f.Call.Increase != nil && f.Call.Increase.Answered > 0:
		return nil
	}
	found := finding.New(finding.URLUnreachable, f.Server.Host())
	if hasClusterIP {
		found = finding.New(finding.ClusterIPUnreachable, f.seen.ClusterIP)
	}
	switch {
	case outcome == probe.NotTried:
		return found.WithEvidence("The metrics would look the same for a reply that the API server rejects, or a handler that panics")
	case outcome != probe.Silent || unconnected:
		return found
	case hasClusterIP:
		found = finding.New(finding.CallTimedOut, f.seen.ClusterIP)
	default:
		found = found.WithEvidence("A handler that hangs would look the same")
	}
	return found.FixedBy(found.Fix.Then(f.timeoutFix()))
}

// timeoutFix returns the fix that raises the timeout of each of the endpoint's webhooks.
func (f endpointFacts) timeoutFix() finding.Fix {
	fix := f.target.TimeoutFix(f.Fields[0].Webhook)
	for _, field := range f.Fields[1:] {
		fix.Commands = append(fix.Commands, f.target.TimeoutFix(field.Webhook).Commands...)
	}
	return fix
}
