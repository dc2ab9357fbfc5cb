# The Service has no selector.
bases: [server, validating]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/NoSelector]
