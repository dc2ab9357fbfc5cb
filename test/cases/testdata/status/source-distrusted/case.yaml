# The only CA in the Secret is distrusted.
bases: [server, validating, injected]
args: ['--distrust={{ fingerprint "other-ca" }}']
expect:
  request: passes
  exitStatus: 1
  findings: [CADistrusted]
