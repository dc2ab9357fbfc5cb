# Konnectivity has no agent, and the user may not read the Pods.
bases: [server, validating]
network:
- {error: No agent available}
lacks: [get pods]
expect:
  request: fails
  error: No agent available
  exitStatus: 1
  findings: [ServerBlocked/NoTunnel]
  noCommand: the tunnel has no agent in the cluster that could be examined
