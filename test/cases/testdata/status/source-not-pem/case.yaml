# The Secret's ca.crt has text that is no PEM.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [InvalidCA/NotPEM]
