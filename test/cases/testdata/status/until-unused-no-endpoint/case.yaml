# There is no Pod to show whether the retired CA is needed.
bases: [server, validating, injected]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/ScaledToZero, RetiredCAInUse/NoEndpointToCheck]
