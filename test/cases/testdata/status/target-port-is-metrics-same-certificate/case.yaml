# The metrics port presents the webhook's certificate, and answers 404.
bases: [server, validating]
servers:
  webhook:
    metrics: {}
expect:
  request: fails
  error: could not find the requested resource
  exitStatus: 1
  findings: [ServerCallFailed/WrongTargetPort]
  repairs: true
