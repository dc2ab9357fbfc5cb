# The Secret does not exist.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [SourceNotFound]
