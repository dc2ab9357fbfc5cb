# A certificate of 90 days has 2 left, and the server answers 500. The page has both.
bases: [server, validating]
certificates:
  serving: {issuer: ca, from: -88, until: 2}
servers:
  webhook:
    reply: {status: 500, body: out of order}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServerCallFailed/ReplyRejected, ServerCertificateExpiring]
