# A firewall lets the control plane reach other ports, and not the server's.
bases: [server, validating, neighbours]
network:
- {port: 9443, do: drop}
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServerBlocked/PortFirewalled]
  noCommand: the firewall or the route is outside the cluster
