# Each replica makes a CA of its own, and the bundle has that of one.
bases: [server, validating]
servers:
  webhook-0: {certificate: serving}
  webhook-1: {certificate: other-serving}
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/CAPerReplica]
