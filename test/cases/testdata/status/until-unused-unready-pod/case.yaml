# One Pod has moved on, and another is not ready and does not answer.
bases: [server, validating, injected]
servers:
  webhook-1:
    status: {phase: Running}
args: [--strict]
expect:
  request: passes
  exitStatus: 1
  findings: [RetiredCAInUse/EndpointNotSeen]
