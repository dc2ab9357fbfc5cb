# The webhook has not loaded its certificate, and the metrics port has. The fix is a restart, and no other port.
bases: [server, validating]
servers:
  webhook:
    certificate: other-serving
    metrics: {}
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/MountNotLoaded]
  repairs: true
