# The Certificate names a Secret that was issued for another.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [SecretMismatch]
