# The webhook fails closed on the Pods of its own namespace.
bases: [server, validating]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [BlocksOwnPods]
  repairs: true
