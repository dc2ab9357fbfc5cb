# The Secret does not allow direct injection.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [ConsentMissing]
  repairs: true
