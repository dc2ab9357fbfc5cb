# The Secret lacks the key that the target asks for.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [KeyMissing]
