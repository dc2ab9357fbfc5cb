# The Secret's ca.crt is truncated.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [InvalidCA/PEMDamaged]
