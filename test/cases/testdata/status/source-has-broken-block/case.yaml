# A block in the source does not parse. The CA beside it is injected.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 0
  findings: [BrokenPEMBlock]
