# A matchCondition reads a label that an object need not have, which refuses requests with no call.
bases: [server, validating]
edit: |
  s/expression: object/expression: has(object.metadata.labels) \&\& object/
expect:
  request: fails
  error: resulted in error
  exitStatus: 1
  findings: [MatchConditionFailed]
  repairs: true
