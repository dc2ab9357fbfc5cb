# The Pod waits for a Secret that nothing makes.
bases: [server, validating]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/PodsWaitForSecret]
  noCommand: only the user has the Secret's data
