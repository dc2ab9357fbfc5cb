# The range has the API server's address. Its calls may still arrive from another, so the policy is not ruled out.
bases: [server, validating, neighbours]
network:
- {to: webhook, do: drop}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServerBlocked/PortFirewalled]
  noCommand: the firewall or the route is outside the cluster
