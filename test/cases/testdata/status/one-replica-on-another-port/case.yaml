# One of two replicas listens on another port. A new targetPort would break the replica that works.
bases: [server, validating]
servers:
  webhook-1: {port: 8443}
args: [--call=false]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [ServerNotListening]
