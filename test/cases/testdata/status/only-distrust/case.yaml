# The target distrusts a CA, and names no source.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [InvalidReference/OnlyDistrust, SharedOwnership]
