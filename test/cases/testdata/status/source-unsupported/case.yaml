# The Secret's ca.crt is a TRUSTED CERTIFICATE block.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [InvalidCA/FormatUnsupported]
