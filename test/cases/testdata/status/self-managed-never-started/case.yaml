# The bundle is empty, because the server that would write it is scaled to 0.
bases: [server, validating, self-managed]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/ScaledToZero]
