# A mesh's sidecar insists on mutual TLS, and closes the API server's connections.
bases: [server, validating]
network:
- {to: webhook, do: close}
expect:
  request: fails
  error: EOF
  exitStatus: 1
  findings: [ServerRejectsAPIServer/SidecarRejects]
