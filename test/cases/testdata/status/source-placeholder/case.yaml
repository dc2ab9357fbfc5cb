# The Secret's ca.crt is a placeholder.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [InvalidCA/Placeholder]
