# Konnectivity has no agent.
bases: [server, validating]
network:
- {error: No agent available}
expect:
  request: fails
  error: No agent available
  exitStatus: 1
  findings: [ServerBlocked/TunnelDown]
  noCommand: the tunnel has no agent in the cluster that could be examined
