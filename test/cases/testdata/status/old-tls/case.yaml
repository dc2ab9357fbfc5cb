# The server speaks TLS 1.1 at most.
bases: [server, validating]
servers:
  webhook: {tls: "1.1"}
expect:
  request: fails
  error: protocol version
  exitStatus: 1
  findings: [ServerHandshakeFailed]
