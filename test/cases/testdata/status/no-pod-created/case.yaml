# The Deployment has no Pod, and says nothing of why.
bases: [server, validating]
servers:
  webhook: {noPods: true}
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/NoPodCreated]
