# The error is the answer of a webhook that works.
bases: [server, validating]
args: ['-']
expect:
  request: passes
  exitStatus: 0
  findings: [RequestDenied]
