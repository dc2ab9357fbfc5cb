# A target with no annotation holds the leaked CA.
bases: [server, validating]
args: ['--trusting={{ fingerprint "other-ca" }}']
expect:
  request: passes
  exitStatus: 1
  findings: [StillTrusted/TrustedUnmanaged]
