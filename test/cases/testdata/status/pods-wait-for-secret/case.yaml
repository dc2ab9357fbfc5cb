# The Pod waits for a Secret whose Certificate names an issuer that does not exist.
bases: [server, validating]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/PodsWaitForSecret]
