# The Service's selector misses the Deployment by a letter.
bases: [server, validating, chart]
expect:
  request: fails
  error: connection refused
  exitStatus: 0
  findings: [SelectorMatchesNothing]
