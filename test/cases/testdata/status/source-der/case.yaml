# The Secret's ca.crt is DER.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [InvalidCA/EncodedAsDER]
