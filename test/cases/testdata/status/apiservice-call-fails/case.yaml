# The aggregated API answers 500.
bases: [server, apiservice]
servers:
  webhook:
    reply: {status: 500, body: out of order}
expect:
  request: fails
  exitStatus: 1
  findings: [ServerCallFailed]
