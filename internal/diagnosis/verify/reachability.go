package verify

import (
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

// reachability compares our own connection to an endpoint with the API server's. It returns nil if calls get through
// and the chain was seen. The finding is for the caller to place at the endpoint.
func (t Target) reachability(e probe.Endpoint, server target.Server) *finding.Finding {
	switch own := e.Own.Outcome; {
	case e.Chain != nil:
		return t.apiServerPath(e)
	case own == probe.NoTLS && e.Proxied.Outcome != probe.Answered:
	case own == probe.Refused && !server.IsService() && probe.IsLoopback(server.URLHost):
		return finding.New(finding.ControlPlaneURL, "is on the API server's own loopback, so it cannot be checked from here").
			WithEvidence("It refuses us, as it would behind a tunnel")
	case e.Proxied.Outcome == probe.Answered:
		return certificateNotSeen("is reachable for the API server", e)
	case e.Proxied.Outcome == probe.Refused:
		return finding.New(finding.ServerNotListening, "does not listen on port %s", e.Port()).WithDetail(e.Proxied.Detail).
			WithFix("Make the Service's targetPort the port that it listens on")
	case e.Proxied.Outcome == probe.NoTunnel:
		return blocked(e, "gets no calls from the API server")
	case e.Proxied.Outcome == probe.Silent && own == probe.NotMade:
		return blocked(e, "gives the API server no answer, and cannot be reached by port-forwarding either")
	case e.Proxied.Outcome == probe.Silent && finding.EffectOf(ownPath(e)).IsFailure():
		return blocked(e, "answers neither us nor the API server: it hangs, or a firewall, security group or NetworkPolicy is in the way")
	}
	return ownPath(e)
}

// ownPath explains why our own connection gave no chain.
func ownPath(e probe.Endpoint) *finding.Finding {
	notForwarded := finding.New(finding.ServerNotChecked, "cannot be reached by port-forwarding").WithDetail(e.Own.Detail)
	switch e.Own.Outcome { //nolint:exhaustive // The others depend on how the API server fared.
	case probe.Forbidden:
		return notForwarded.Lacking("create pods/portforward").
			WithFix("Get the right to get and create pods/portforward, or run this inside the cluster")
	case probe.NotMade:
		return notForwarded.WithFix("Run this inside the cluster, with --dial=direct")
	case probe.Intercepted:
		return guarded(notForwarded, "pods/portforward", e.Own)
	case probe.LinkLocal:
		return finding.New(finding.ServerNotChecked, "was not checked: link-local addresses are never dialled").
			WithFix("Give the server another address")
	case probe.RemoteLoopback:
		return finding.New(finding.ControlPlaneURL, "is on the API server's own loopback, so it cannot be checked from here")
	case probe.NoTLS:
		return finding.New(finding.ServerHandshakeFailed, "does not complete a TLS handshake").WithDetail(e.Own.Detail).
			WithFix("Have it serve TLS 1.2 or later on that port, with a certificate and the matching key")
	default:
		return finding.New(finding.ServerUnreachable, "does not answer").WithDetail(e.Own.Detail).
			WithFix("Check that it listens on that port. If a NetworkPolicy or a firewall admits only the API server, its calls may still work")
	}
}

// apiServerPath judges what the API server got from an endpoint that has shown us its chain.
func (t Target) apiServerPath(e probe.Endpoint) *finding.Finding {
	proxied := e.Proxied.Outcome
	turnedAway := e.AsksForCertificate && proxied == probe.Dropped || e.DemandsCertificate && proxied != probe.Answered
	switch {
	case e.Proxied.FromSidecar && !IsMeshCertificate(e.Chain[0]):
		return finding.New(finding.ServerIntercepted, "presents its own certificate only to a port-forward").
			WithEvidence("By the API server's path a sidecar reads the request, so it ends TLS in the server's place").
			WithFix("Exclude port %s from the mesh", e.Port())
	case proxied == probe.Refused, proxied == probe.Dropped && !turnedAway && !e.NeedsSNI:
		return finding.New(finding.ServerRejectsAPIServer, "listens on loopback (127.0.0.1) only, or something rejects the API server").
			WithEvidence("It answers us, and not the API server").WithDetail(e.Proxied.Detail).
			WithFix("Have it listen on all addresses, as with :%s, or remove the rule that rejects the API server", e.Port())
	case proxied == probe.NoTunnel, proxied == probe.Silent && !e.IgnoresGet:
		return blocked(e, "is cut off from the API server").
			WithEvidence("It answers us, and not the API server")
	case turnedAway && t.Kind.Name() != target.KindAPIService: // An APIService gets the front proxy's certificate.
		return finding.New(finding.ClientCertificateRequired, "turns away a client that has no certificate").
			WithConsequence("Calls fail unless the API server was given a client certificate, which we cannot see").
			WithFix("Stop requiring one, or check the kubeConfigFile in the API server's admission configuration")
	case proxied == probe.Unrecognized:
		return finding.New(finding.ServerNotChecked, "answers us, and gave the API server an error that is not known here").
			WithDetail(e.Proxied.Detail)
	}
	return nil
}

// guarded returns a finding with the webhook that kept us from a subresource.
func guarded(f *finding.Finding, subresource string, reply probe.Reply) *finding.Finding {
	guard := "An admission webhook"
	if entry := probe.WebhookInError(reply.Detail); entry != "" {
		guard = "The webhook " + entry
	}
	return f.WithEvidence(guard + " guards " + subresource + ", and did not let us through").WithDetail(reply.Detail).
		WithFix("Repair that webhook, or have it admit you")
}

func blocked(e probe.Endpoint, cause string) *finding.Finding {
	return finding.New(finding.ServerBlocked, "%s", cause).WithDetail(e.Proxied.Detail).
		WithFix("Let the control plane reach TCP port %s of the Pods. That is their own port, and not the Service's", e.Port())
}

func certificateNotSeen(cause string, e probe.Endpoint) *finding.Finding {
	return finding.New(finding.ServerNotChecked, "%s, but its certificate was not seen", cause).
		WithEvidence("By our own path it " + ownPath(e).Cause).WithDetail(e.Own.Detail).Lacking(ownPath(e).Rights...).
		WithFix("From a laptop, run this inside the cluster with --dial=direct. Inside it, let this Pod reach that one")
}

const pathNotChecked = "was not checked by the API server's path"

// pathRemark returns nil unless the API server was to reach an endpoint, and that showed nothing.
func pathRemark(e probe.Endpoint) *finding.Finding {
	switch {
	case e.IgnoresGet && e.Reviews == nil:
		return finding.New(finding.APIServerPathNotChecked, pathNotChecked).WithEvidence("It does not answer GET / by any path").
			WithFix("Send it a review, which --call=false leaves out")
	case e.Proxied.Outcome == probe.Forbidden:
		return finding.New(finding.APIServerPathNotChecked, pathNotChecked).WithDetail(e.Proxied.Detail).Lacking("get pods/proxy").
			WithConsequence("So a firewall that only the API server meets would go unseen").WithFix("Get that right")
	case e.Proxied.Outcome == probe.Intercepted:
		return guarded(finding.New(finding.APIServerPathNotChecked, pathNotChecked), "pods/proxy", e.Proxied)
	case e.Proxied.Outcome == probe.ProxyFailed:
		return finding.New(finding.APIServerUsesProxy, pathNotChecked).WithDetail(e.Proxied.Detail).
			WithEvidence("The API server sends what is for the Pod's IP to its HTTPS_PROXY",
				"Real calls go there unless NO_PROXY has the Service's name").
			WithFix("Add .svc and the Pods' network to the API server's NO_PROXY")
	case e.Proxied.Outcome == probe.NotMade:
		return finding.New(finding.APIServerPathNotChecked, pathNotChecked).WithDetail(e.Proxied.Detail)
	}
	return nil
}

// RequireProxy has the endpoints that passed count as not checked, if the API server could not be asked to reach them.
func (r *Report) RequireProxy() {
	for i, result := range r.Results {
		if e := result.Endpoint; result.Finding == nil && e.Proxied.Outcome.IsUnsent() {
			r.Results[i].Finding = finding.New(finding.ServerNotChecked, pathNotChecked).At(At(e)).WithDetail(e.Proxied.Detail)
		}
	}
}
