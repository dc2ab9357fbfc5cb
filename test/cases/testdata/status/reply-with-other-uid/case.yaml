# The reply does not have the request's uid.
bases: [server, validating]
servers:
  webhook:
    reply: {merge: {response: {uid: another}}}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServerCallFailed/ReplyRejected]
