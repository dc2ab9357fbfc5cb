# One target holds a leaked intermediate, and another holds its root.
bases: [server, validating, mutating]
certificates:
  leaked: {issuer: other-ca, isCA: true}
args: ['--trusting={{ fingerprint "leaked" }}']
expect:
  request: passes
  exitStatus: 1
  findings: [StillTrusted/TrustedUnmanaged, StillTrusted/TrustedThroughRoot]
  noCommand: the command that distrusts a CA is printed once, as the next step
