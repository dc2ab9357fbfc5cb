# Two Pods still present a certificate from the old CA, which the bundle has lost.
bases: [server, validating]
servers:
  webhook: {certificate: other-serving}
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/MountNotLoaded, ServerUntrusted/MountNotLoaded]
  repairs: true
