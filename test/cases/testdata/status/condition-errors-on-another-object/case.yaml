# The error names no webhook, and quotes an expression of two lines. That passes on our object.
bases: [server, validating, mutating]
args: ['-']
expect:
  request: fails
  error: resulted in error
  exitStatus: 1
  findings: [MatchConditionFailed]
