# The API server reaches a port that the NetworkPolicy closes too, so something else is in the way. The page still names the policy.
bases: [server, validating]
network:
- {to: webhook, port: 9443, do: drop}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServerBlocked/PortFirewalled]
  noCommand: the firewall or the route is outside the cluster
