# One of two Pods presents a certificate from another CA.
bases: [server, validating]
servers:
  webhook-1: {certificate: other-serving}
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/MountNotLoaded]
