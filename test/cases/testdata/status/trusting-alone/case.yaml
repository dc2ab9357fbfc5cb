# The distrusted CA is all that the source has.
bases: [server, validating, injected]
args: ['--trusting={{ fingerprint "ca" }}', '--distrust={{ fingerprint "ca" }}']
expect:
  request: passes
  exitStatus: 1
  findings: [StillTrusted/TrustedAlone, RevokedCAInUse, CADistrusted]
