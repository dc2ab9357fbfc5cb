# The server listens on none of the ports that its Pod declares.
bases: [server, validating]
servers:
  webhook: {port: 10250}
edit: |
  s/targetPort: 9443/targetPort: 10250/
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [ServerNotListening]
  repairs: true
