# The Deployment of a Helm release is scaled to 0.
bases: [server, validating]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/ScaledToZero]
  repairs: true
