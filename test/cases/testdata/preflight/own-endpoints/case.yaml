# The webhook guards the EndpointSlices of its own Service.
bases: [server, validating]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [StartupCycle]
  repairs: true
