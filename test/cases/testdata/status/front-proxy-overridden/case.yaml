# An aggregated API answers 401, and has flags that name another front proxy.
bases: [server, apiservice]
servers:
  webhook:
    reply: {status: 401, body: Unauthorized}
expect:
  request: fails
  exitStatus: 1
  findings: [ServerCallFailed/FrontProxyRejected]
