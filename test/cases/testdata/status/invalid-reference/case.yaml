# The reference has no namespace.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [InvalidReference]
