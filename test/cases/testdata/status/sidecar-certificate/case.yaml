# A mesh's sidecar presents its certificate by every path.
bases: [server, validating]
certificates:
  mesh: {issuer: other-ca, flaw: spiffe}
servers:
  webhook: {certificate: mesh}
expect:
  request: fails
  error: x509
  exitStatus: 1
  findings: [ServerNameMismatch/SidecarAnswers]
