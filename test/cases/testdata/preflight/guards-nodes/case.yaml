# The webhook fails closed on new Nodes.
bases: [server, validating]
alone: true
args: [--strict]
expect:
  request: passes
  exitStatus: 1
  findings: [BlocksNodes]
