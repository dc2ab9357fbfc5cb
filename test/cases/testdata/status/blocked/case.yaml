# The API server's packets to the Pod are dropped, and there is no other Pod to compare with.
bases: [server, validating]
network:
- {to: webhook, do: drop}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServerBlocked]
  noCommand: the firewall or the route is outside the cluster
