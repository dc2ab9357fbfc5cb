# The path leads to a health check.
bases: [server, validating]
servers:
  webhook:
    reply: {body: ok}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServerCallFailed/ReplyRejected]
