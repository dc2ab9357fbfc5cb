# Nothing shows whether the certificate or the bundle is wrong.
bases: [server, validating]
servers:
  webhook: {certificate: other-serving}
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted]
