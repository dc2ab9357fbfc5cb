# The Pod is not ready, and has only just started.
bases: [server, validating]
servers:
  webhook: {starting: true}
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/PodsStarting]
