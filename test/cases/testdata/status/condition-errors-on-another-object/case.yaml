# The error names no webhook, and quotes an expression of two lines. The expression passes on the dry run's object.
bases: [server, validating, mutating]
args: ['-']
expect:
  request: fails
  error: resulted in error
  exitStatus: 1
  findings: [MatchConditionFailed]
