# The target asks for the Secret's private key.
bases: [server, validating, injected]
edit: |
  /ca-key:/d
expect:
  request: passes
  exitStatus: 1
  findings: [InvalidKey]
  repairs: true
