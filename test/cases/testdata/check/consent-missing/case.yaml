# The target names the Certificate's Secret, which does not allow that.
bases: [server, validating, chart]
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ConsentMissing]
