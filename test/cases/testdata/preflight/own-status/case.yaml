# The webhook guards the status of its own Pods.
bases: [server, validating]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [BlocksOwnPods]
  repairs: true
