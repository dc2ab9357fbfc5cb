# The source has a certificate that passes, and the Pod does not mount it.
bases: [server, validating]
servers:
  webhook: {certificate: other-serving}
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/SourceNotLoaded]
