# The server demands a client certificate, and the API server has none.
bases: [server, validating]
servers:
  webhook: {tls: needs-client-certificate}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ClientCertificateRequired]
