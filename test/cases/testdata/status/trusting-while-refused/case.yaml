# The target that holds the leaked CA has lost its source.
bases: [server, validating, injected]
args: ['--trusting={{ fingerprint "other-ca" }}']
expect:
  request: passes
  exitStatus: 1
  findings: [StillTrusted/TrustedWhileRefused, SourceNotFound]
  noCommand: the command that distrusts a CA is printed once, as the next step
