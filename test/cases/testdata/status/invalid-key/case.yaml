# The target asks for the Secret's private key.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [InvalidKey]
