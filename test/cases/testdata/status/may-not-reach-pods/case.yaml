# The user may neither port-forward nor have the API server reach a Pod. The real call settles the second.
bases: [server, validating]
lacks: [create pods/portforward, get pods/proxy]
expect:
  request: passes
  exitStatus: 2
  findings: [ServerNotChecked]
