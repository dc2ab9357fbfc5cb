# Nothing trusts the leaked CA. The page says what was not searched.
bases: [server, validating, injected]
args: ['--trusting={{ fingerprint "other-ca" }}']
expect:
  request: passes
  exitStatus: 0
