# An aggregated API answers 401, and its log says that the front proxy's certificate has expired.
bases: [server, apiservice]
servers:
  webhook:
    reply: {status: 401, body: Unauthorized}
    log: 'E0101 00:00:01.000000 1 auth.go:73] "Unable to authenticate the request" err="x509: certificate has expired or is not yet valid"'
expect:
  request: fails
  exitStatus: 1
  findings: [ServerCallFailed/FrontProxyRejected]
