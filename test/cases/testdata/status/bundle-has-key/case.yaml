# The bundle holds the CA's private key.
bases: [server, validating]
args: [--strict]
expect:
  request: passes
  exitStatus: 1
  findings: [PrivateKeyInBundle]
