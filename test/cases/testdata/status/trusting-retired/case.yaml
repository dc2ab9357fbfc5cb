# The leaked CA is retired, and no server depends on it. The next step is to distrust it.
bases: [server, validating, injected]
args: ['--trusting={{ fingerprint "other-ca" }}']
expect:
  request: passes
  exitStatus: 1
  findings: [StillTrusted/TrustedAsRetired]
  noCommand: the command that distrusts a CA is printed once, as the next step
