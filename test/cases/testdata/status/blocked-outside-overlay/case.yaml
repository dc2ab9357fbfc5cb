# The API server reaches the hosts' network, and not the Pods'.
bases: [server, validating, neighbours]
network:
- {to: webhook, do: drop}
- {to: frontend, do: drop}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServerBlocked/OutsideOverlay]
