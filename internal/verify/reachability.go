package verify

import (
	"fmt"

	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// reachability compares our own connection to an endpoint with the API server's. It returns nil if calls get through and
// the chain was seen. The cause continues a sentence that begins with the endpoint.
func (s Subject) reachability(e Endpoint, server target.Server) *finding.Finding {
	switch {
	case e.Chain != nil:
		return s.reachabilityBeyondUs(e)
	case e.Finding.Reason == finding.ServerHandshakeFailed:
	case e.Own == Refused && !server.IsService() && IsLoopback(server.URLHost):
		return finding.New(finding.ControlPlaneURL,
			"is on the API server's own loopback, and refuses us here, as it would behind a tunnel. So it cannot be checked from here")
	case e.Proxied.Outcome == Answered:
		return certificateNotSeen("is reachable for the API server", e)
	case e.Proxied.Outcome == Refused:
		return finding.New(finding.ServerNotListening, "does not listen on port %s: %s", e.Port(), e.Proxied.Detail).
			WithFix("Make the Service's targetPort the port that it listens on")
	case e.Proxied.Outcome == Silent && e.Own != NotMade:
		return finding.New(finding.ServerBlocked,
			"answers neither us nor the API server (%s). It hangs, or a firewall, security group or NetworkPolicy is in the way", e.Proxied.Detail).
			WithFix("%s", openPort(e))
	}
	return e.Finding
}

// reachabilityBeyondUs is for an endpoint that has shown us its chain.
func (s Subject) reachabilityBeyondUs(e Endpoint) *finding.Finding {
	turnedAway := e.AsksForCertificate && e.Proxied.Outcome == Dropped || e.DemandsCertificate && e.Proxied.Outcome != Answered
	switch {
	case e.Proxied.Outcome == Refused, e.Proxied.Outcome == Dropped && !turnedAway:
		return finding.New(finding.ServerRejectsAPIServer,
			"listens on loopback (127.0.0.1) only, or something rejects the API server. It answers us, and the API server gets: %s",
			e.Proxied.Detail).
			WithFix("Have it listen on all addresses, as with :%s, or remove the rule that rejects the API server", e.Port())
	case e.Proxied.Outcome == Silent && !e.IgnoresGet:
		return finding.New(finding.ServerBlocked,
			"is cut off from the API server by a firewall, security group or NetworkPolicy. It answers us, and the API server gets: %s",
			e.Proxied.Detail).
			WithFix("%s", openPort(e))
	case turnedAway && s.Kind.Name() != target.KindAPIService: // An APIService gets the front proxy's certificate.
		return finding.New(finding.ClientCertificateRequired,
			"turns away a client that has no certificate. Calls fail unless the API server was given a client certificate, which we cannot see").
			WithFix("Stop requiring one, or check the kubeConfigFile in the API server's admission configuration")
	}
	return nil
}

func openPort(e Endpoint) string {
	return fmt.Sprintf("Let the control plane reach TCP port %s of the Pods. That is their own port, and not the Service's", e.Port())
}

func certificateNotSeen(evidence string, e Endpoint) *finding.Finding {
	return finding.New(finding.ServerNotChecked, "%s, but its certificate was not seen. By our own path it %s", evidence, e.Finding.Cause).
		WithFix("From a laptop, run this inside the cluster with --dial=direct. Inside it, let this Pod reach that one")
}

// pathRemark returns nil unless the API server was to reach an endpoint, and that showed nothing.
func pathRemark(e Endpoint) *finding.Finding {
	const cause = "was not checked by the API server's path: %s"
	switch {
	case e.IgnoresGet && e.Reviews == nil:
		return finding.New(finding.APIServerPathNotChecked, cause, "it does not answer GET / by any path").
			WithFix("Add --call, to send it a review")
	case e.Proxied.Outcome == NotMade:
		return finding.New(finding.APIServerPathNotChecked, cause, e.Proxied.Detail)
	}
	return nil
}

// RequireProxy has the endpoints that passed count as not checked, if the API server could not be asked to reach them.
func (r *Report) RequireProxy() {
	for i, result := range r.Results {
		if proxied := result.Endpoint.Proxied; result.Finding == nil && (proxied.Outcome == Forbidden || proxied.Outcome == NotMade) {
			r.Results[i].Finding = finding.New(finding.ServerNotChecked, "%s was not checked by the API server's path: %s",
				result.Endpoint, proxied.Detail)
		}
	}
}
