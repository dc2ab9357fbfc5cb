package cause

import (
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/diagnosis/verify"
	"github.com/cainjector/cainjector/internal/finding"
)

// badStatus matches the aggregator's message for a probe that got an HTTP error.
var badStatus = regexp.MustCompile(`bad status from \S+: (\d+)$`)

// probeStatus returns the HTTP status with which an aggregated API has rejected the API server, or 0.
func probeStatus(t verify.Target, seen probe.Observation) int {
	if match := badStatus.FindStringSubmatch(t.Unavailable); match != nil {
		status, _ := strconv.Atoi(match[1]) // The pattern matches only digits.
		return status
	}
	if call := seen.APICalls[t.Key.Name]; call.Status == http.StatusUnauthorized {
		return call.Status
	}
	return 0
}

// frontProxyRejected explains an aggregated API that does not authenticate the API server. The aggregator probes as a member
// of system:masters, so a 403 means that the server took the probe for anonymous.
func frontProxyRejected(f endpointFacts) *finding.Finding {
	status := probeStatus(f.target, f.seen)
	if !f.Finding.Is(finding.ServerCallFailed) || status != http.StatusUnauthorized && status != http.StatusForbidden {
		return nil
	}
	found := finding.New(finding.FrontProxyRejected, status).
		WithCommands(finding.Command{"kubeadm", "certs", "renew", "front-proxy-client"})
	log := slices.DeleteFunc(f.loggedErrors(), func(line string) bool { return !strings.Contains(line, "authenticat") })
	found = found.WithEvidence(log[max(0, len(log)-1):]...)
	expired := slices.ContainsFunc(log, func(line string) bool { return strings.Contains(line, "certificate has expired") })
	if replicas := f.replicas(); !expired && len(replicas) > 0 && replicas[0].owner() != nil {
		return replicas[0].withoutRequestHeaderFlags(found)
	}
	return found
}

// withoutRequestHeaderFlags replaces the finding's fix if the server has --requestheader flags. Those flags override the
// front proxy settings that the cluster publishes.
func (f endpointFacts) withoutRequestHeaderFlags(found *finding.Finding) *finding.Finding {
	var patch []patchOperation
	var flags []string
	w := f.owner()
	for i, container := range w.PodTemplate().Spec.Containers {
		for j, arg := range slices.Backward(container.Args) {
			if flag, _, hasValue := strings.Cut(arg, "="); hasValue && strings.HasPrefix(flag, "--requestheader-") {
				pointer := fmt.Sprintf("/spec/template/spec/containers/%d/args/%d", i, j)
				patch = append(patch, patchOperation{"test", pointer, intstr.FromString(arg)}, patchOperation{Op: "remove", Path: pointer})
				flags = append(flags, flag)
			}
		}
	}
	if len(patch) == 0 {
		return found
	}
	fix := finding.NewFix("Remove "+strings.Join(flags, ", ")+" from the server, so that it reads the cluster's own settings",
		onWorkload("patch", w, "--type=json", "-p", toJSON(patch)))
	return found.FixedBy(fix.WithDeployerAdvice(w.Deployer, w.Object.Kind, "remove "+strings.Join(flags, ", ")))
}

// probedTooEarly explains an APIService whose last probe or call got no answer, because its Pod has only just become ready.
func probedTooEarly(f endpointFacts) *finding.Finding {
	if !f.Finding.Is(finding.ServerCallFailed) || f.target.Unavailable == "" && !f.seen.APICalls[f.target.Key.Name].IsLost() {
		return nil
	}
	return f.podJustReady()
}

// clusterIPUnreachable explains an APIService whose cluster IP does not answer, although the API server reaches each Pod at
// the Pod's own address. It accepts a lost call as evidence too, since a call may be lost before the aggregator's next probe
// is.
func clusterIPUnreachable(f endpointFacts) *finding.Finding {
	address := net.JoinHostPort(f.seen.ClusterIP, strconv.Itoa(int(f.Server.Port)))
	lost := strings.Contains(f.target.Unavailable, "https://"+address+"/") || f.seen.APICalls[f.target.Key.Name].IsLost()
	replicas := f.replicas()
	if !f.Finding.Is(finding.ServerCallFailed) || !lost || len(replicas) == 0 ||
		slices.ContainsFunc(replicas, func(r endpointFacts) bool { return r.Fails() || !r.Endpoint.Proxied.Outcome.Arrived() }) {
		return nil
	}
	return finding.New(finding.ClusterIPUnreachable, f.seen.ClusterIP)
}

// probeRejected points to the server's log, for an aggregated API that answers with an error that no other rule explains.
func probeRejected(f endpointFacts) *finding.Finding {
	if !f.Finding.Is(finding.ServerCallFailed) || probeStatus(f.target, f.seen) == 0 {
		return nil
	}
	return f.withLogCommands(&finding.Finding{Evidence: f.loggedErrors(), Fix: finding.NewFix(finding.ReadLog)})
}

// loggedErrors returns the error lines of the server's log, as evidence. The log of only one replica is read.
func (f endpointFacts) loggedErrors() (evidence []string) {
	for _, replica := range f.replicas() {
		evidence = append(evidence, logEvidence(replica.pod)...)
	}
	return evidence
}
