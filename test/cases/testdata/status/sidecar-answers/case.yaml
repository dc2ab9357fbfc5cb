# A mesh's sidecar ends TLS in the server's place, by the API server's path alone.
bases: [server, validating]
certificates:
  mesh: {issuer: other-ca, flaw: spiffe}
servers:
  sidecar:
    certificate: mesh
    reply: {headers: {Server: istio-envoy}}
network:
- {to: webhook, do: intercept}
expect:
  request: fails
  error: x509
  exitStatus: 1
  findings: [ServerIntercepted/SidecarAnswers]
