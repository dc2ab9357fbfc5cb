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

// badStatus matches what the aggregator says of a probe that was answered.
var badStatus = regexp.MustCompile(`bad status from \S+: (\d+)$`)

// probeStatus returns the HTTP status with which an aggregated API has turned the API server away, or 0.
func probeStatus(t verify.Target, seen probe.Observation) int {
	if match := badStatus.FindStringSubmatch(t.Unavailable); match != nil {
		status, _ := strconv.Atoi(match[1]) // It has only digits.
		return status
	}
	if call := seen.APICalls[t.Key.Name]; call.Status == http.StatusUnauthorized {
		return call.Status
	}
	return 0
}

// frontProxyRejected is for an aggregated API that does not know the API server. The probe is made as a member of system:masters,
// so a 403 means that it was taken for anonymous.
func frontProxyRejected(f facts) *finding.Finding {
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

// withoutRequestHeaderFlags returns the finding with another fix, if the server's own flags override what the cluster publishes of
// its front proxy.
func (f facts) withoutRequestHeaderFlags(found *finding.Finding) *finding.Finding {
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
	fix := finding.NewFix("Remove "+strings.Join(flags, ", ")+" from the server, which then takes the cluster's own settings",
		onWorkload("patch", w, "--type=json", "-p", toJSON(patch)))
	return found.FixedBy(fix.AlsoIn(w.Deployer, w.Kind, "remove "+strings.Join(flags, ", ")))
}

// probedTooEarly is for an APIService whose last probe or call has got no answer.
func probedTooEarly(f facts) *finding.Finding {
	if !f.Finding.Is(finding.ServerCallFailed) || f.target.Unavailable == "" && !f.seen.APICalls[f.target.Key.Name].IsLost() {
		return nil
	}
	return f.podJustReady()
}

// clusterIPUnreachable needs the API server to have reached each Pod by its own address. A call may be lost before the next probe is.
func clusterIPUnreachable(f facts) *finding.Finding {
	address := net.JoinHostPort(f.seen.ClusterIP, strconv.Itoa(int(f.Server.Port)))
	lost := strings.Contains(f.target.Unavailable, "https://"+address+"/") || f.seen.APICalls[f.target.Key.Name].IsLost()
	replicas := f.replicas()
	if !f.Finding.Is(finding.ServerCallFailed) || !lost || len(replicas) == 0 ||
		slices.ContainsFunc(replicas, func(r facts) bool { return r.Fails() || !r.Endpoint.Proxied.Outcome.Arrived() }) {
		return nil
	}
	return finding.New(finding.ClusterIPUnreachable, f.seen.ClusterIP)
}

// probeRejected is for an aggregated API that answers with any other error, which only the server's log can explain.
func probeRejected(f facts) *finding.Finding {
	if !f.Finding.Is(finding.ServerCallFailed) || probeStatus(f.target, f.seen) == 0 {
		return nil
	}
	return f.withLogCommands(&finding.Finding{Evidence: f.loggedErrors(), Fix: finding.NewFix(finding.ReadLog)})
}

// loggedErrors returns the evidence from the one replica whose log was read.
func (f facts) loggedErrors() (evidence []string) {
	for _, replica := range f.replicas() {
		evidence = append(evidence, logEvidence(replica.pod)...)
	}
	return evidence
}
