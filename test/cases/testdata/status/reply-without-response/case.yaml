# The reply has no response.
bases: [server, validating]
servers:
  webhook:
    reply: {merge: {response: null}}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServerCallFailed/ReplyWithoutResponse]
