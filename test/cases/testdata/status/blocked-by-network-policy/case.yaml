# A NetworkPolicy admits nothing to the Pods of the namespace.
bases: [server, validating]
network:
- {to: webhook, do: drop}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServerBlocked/NetworkPolicyDenies]
