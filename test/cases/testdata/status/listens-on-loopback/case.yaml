# The server answers a port-forward, and refuses the API server.
bases: [server, validating]
network:
- {to: webhook, do: refuse}
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [ServerRejectsAPIServer]
