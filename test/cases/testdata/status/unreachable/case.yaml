# The server does not listen, and the user may not have the API server try it.
bases: [server, validating]
servers:
  webhook: {port: 8443}
lacks: [get pods/proxy]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [ServerUnreachable, APIServerPathNotChecked]
