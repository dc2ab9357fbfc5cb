# The reply has no apiVersion and no kind.
bases: [server, validating]
servers:
  webhook:
    reply: {merge: {apiVersion: null, kind: null}}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServerCallFailed/ReplyWithoutType]
