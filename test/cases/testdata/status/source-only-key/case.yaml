# The Secret's ca.crt is a private key.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [InvalidCA/OnlyPrivateKey, PrivateKeyInSource]
