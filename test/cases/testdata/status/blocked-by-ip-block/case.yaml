# A NetworkPolicy admits the port from a range of addresses that lacks the API server.
bases: [server, validating, neighbours]
network:
- {to: webhook, do: drop}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServerBlocked/NetworkPolicyDenies]
