# The server accepts connections, and never completes a handshake.
bases: [server, validating]
servers:
  webhook: {tls: hangs}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServerBlocked/ServerSilent]
