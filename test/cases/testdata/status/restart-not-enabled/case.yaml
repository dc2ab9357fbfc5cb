# The target asks for restarts, and the leader makes none.
bases: [server, validating, injected, leader]
args: [--lease-namespace=shop]
expect:
  request: passes
  exitStatus: 0
  findings: [RestartNotEnabled]
  repairs: true
