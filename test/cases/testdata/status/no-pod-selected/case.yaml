# The Service is there, and its server was never installed.
bases: [server, validating]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/NoPodSelected]
