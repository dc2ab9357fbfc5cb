# One Pod is not ready behind four targets. The page has the Problem once, with the four.
bases: [server, validating, mutating, conversion, apiservice]
servers:
  webhook:
    status: {phase: Running}
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/PodsNotReady, NoEndpoints/PodsNotReady, NoEndpoints/PodsNotReady, NoEndpoints/PodsNotReady]
