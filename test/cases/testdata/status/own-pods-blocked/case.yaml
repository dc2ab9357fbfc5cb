# The webhook fails closed on the Pods of its own namespace, and all its Pods have stopped.
bases: [server, validating]
coldStart: true
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/OwnPodsBlocked]
  repairs: true
