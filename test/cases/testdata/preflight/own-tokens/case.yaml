# The webhook fails closed on the ServiceAccount tokens of its own namespace, so the kubelet cannot start its Pod.
bases: [server, validating]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [BlocksOwnPods]
  repairs: true
