package verify

import (
	"github.com/cainjector/cainjector/internal/diagnosis/probe"
	"github.com/cainjector/cainjector/internal/finding"
	"github.com/cainjector/cainjector/internal/target"
)

const answersOnlyUs = "The server answers cainjector, but does not answer the API server"

// reachability compares our own connection to an endpoint with the API server's. It returns nil if calls get through and the
// chain was seen. The caller sets the finding's endpoint.
func (t Target) reachability(e probe.Endpoint, server target.Server) *finding.Finding {
	switch own := e.Own.Outcome; {
	case e.Chain != nil:
		return t.apiServerPath(e)
	case own == probe.NoTLS && e.Proxied.Outcome != probe.Answered:
	case own == probe.Refused && !server.IsService() && probe.IsLoopback(server.URLHost):
		return finding.New(finding.ControlPlaneURL).
			WithEvidence("The address refuses connections from this machine, as it would if the API server is behind a tunnel")
	case e.Proxied.Outcome == probe.Answered:
		return certificateNotSeen(e)
	case e.Proxied.Outcome == probe.Refused:
		return finding.New(finding.ServerNotListening, e.Port()).WithDetail(e.Proxied.Detail)
	case e.Proxied.Outcome == probe.NoTunnel:
		return finding.New(finding.NoTunnel, e.Port()).WithDetail(e.Proxied.Detail)
	case e.Proxied.Outcome == probe.Silent && own == probe.NotMade:
		return finding.New(finding.ServerSilentAndUnforwarded, e.Port()).WithDetail(e.Proxied.Detail)
	case e.Proxied.Outcome == probe.Silent && finding.EffectOf(ownPath(e)).IsFailure():
		return finding.New(finding.ServerSilent, e.Port()).WithDetail(e.Proxied.Detail)
	}
	return ownPath(e)
}

// ownPath explains why our own connection gave no chain.
func ownPath(e probe.Endpoint) *finding.Finding {
	notForwarded := finding.New(finding.ServerNotChecked).WithDetail(e.Own.Detail)
	switch e.Own.Outcome { //nolint:exhaustive // The other outcomes all mean that the endpoint did not answer.
	case probe.Forbidden:
		return notForwarded.WithMissingRights(probe.PortForwardRight).
			WithFix("Get the right to get and create pods/portforward, or run this command inside the cluster")
	case probe.NotMade:
		return notForwarded
	case probe.Intercepted:
		return withGuardingWebhook(notForwarded, "pods/portforward", e.Own)
	case probe.LinkLocal:
		return finding.New(finding.LinkLocalAddress)
	case probe.RemoteLoopback:
		return finding.New(finding.ControlPlaneURL)
	case probe.NoTLS:
		return finding.New(finding.ServerHandshakeFailed).WithDetail(e.Own.Detail)
	default:
		return finding.New(finding.ServerUnreachable).WithDetail(e.Own.Detail)
	}
}

// apiServerPath judges the API server's connection to an endpoint that has shown us its chain.
func (t Target) apiServerPath(e probe.Endpoint) *finding.Finding {
	proxied := e.Proxied.Outcome
	turnedAway := e.AsksForCertificate && proxied == probe.Dropped || e.DemandsCertificate && proxied != probe.Answered
	switch {
	case e.Proxied.FromSidecar && !IsMeshCertificate(e.Chain[0]):
		return finding.New(finding.ServerIntercepted, e.Port()).
			WithEvidence("A sidecar reads the requests that come from the API server, so the sidecar terminates TLS in the server's place")
	case proxied == probe.Refused, proxied == probe.Dropped && !turnedAway && !e.NeedsSNI:
		return finding.New(finding.ServerRejectsAPIServer, e.Port()).
			WithEvidence(answersOnlyUs).WithDetail(e.Proxied.Detail)
	case proxied == probe.NoTunnel, proxied == probe.Silent && !e.IgnoresGet:
		return finding.New(finding.ServerBlocked, e.Port()).WithDetail(e.Proxied.Detail).WithEvidence(answersOnlyUs)
	case turnedAway && t.Kind.Name() != target.KindAPIService: // An APIService gets the front proxy's certificate.
		return finding.New(finding.ClientCertificateRequired).
			WithConsequence("Calls fail unless the API server was given a client certificate, which cannot be seen from here")
	case proxied == probe.Unrecognized:
		return finding.New(finding.ProxyErrorUnknown).WithDetail(e.Proxied.Detail)
	}
	return nil
}

// withGuardingWebhook adds to a finding the webhook that refused our request for a subresource.
func withGuardingWebhook(f *finding.Finding, subresource string, reply probe.Reply) *finding.Finding {
	guard := "An admission webhook"
	if entry := probe.WebhookInError(reply.Detail); entry != "" {
		guard = "The webhook " + entry
	}
	return f.WithEvidence(guard + " guards " + subresource + ", and did not admit cainjector's request").WithDetail(reply.Detail).
		WithFix("Repair that webhook, or have it admit your requests")
}

func certificateNotSeen(e probe.Endpoint) *finding.Finding {
	return finding.New(finding.CertificateNotSeen).WithEvidence("cainjector's own connection to the server did not complete a handshake").
		WithDetail(e.Own.Detail).WithMissingRights(ownPath(e).Rights...)
}

// pathRemark returns a remark if the check through pods/proxy was attempted and proved nothing. Otherwise it returns nil.
func pathRemark(e probe.Endpoint) *finding.Finding {
	switch {
	case e.IgnoresGet:
		return finding.New(finding.APIServerPathNotChecked).
			WithEvidence("The server does not answer GET /, either directly or through the API server")
	case e.Proxied.Outcome == probe.Forbidden:
		return finding.New(finding.APIServerPathNotChecked).WithDetail(e.Proxied.Detail).WithMissingRights(probe.ProxyRight).
			WithConsequence("So a firewall that blocks only the API server would go unnoticed").
			WithFix("Get the right to %s", probe.ProxyRight)
	case e.Proxied.Outcome == probe.Intercepted:
		return withGuardingWebhook(finding.New(finding.APIServerPathNotChecked), "pods/proxy", e.Proxied)
	case e.Proxied.Outcome == probe.ProxyFailed:
		return finding.New(finding.APIServerUsesProxy).WithDetail(e.Proxied.Detail).
			WithEvidence("The API server sends requests for the Pod's IP to its HTTPS_PROXY",
				"Real calls also go to the proxy, unless NO_PROXY has the Service's name")
	case e.Proxied.Outcome == probe.NotMade:
		return finding.New(finding.APIServerPathNotChecked).WithDetail(e.Proxied.Detail)
	}
	return nil
}

// RequireProxy marks the passing endpoints as not checked, if the check through pods/proxy could not be made.
func (r *TargetVerdict) RequireProxy() {
	for i, result := range r.Verdicts {
		if e := result.Endpoint; result.Finding == nil && e.Proxied.Outcome.IsUnsent() {
			r.Verdicts[i].Finding = finding.New(finding.APIServerPathNotChecked).WithReason(finding.ServerNotChecked).At(At(e)).
				WithDetail(e.Proxied.Detail)
		}
	}
}
