# Three calls failed during an outage that is over.
bases: [server, validating]
failedCalls: 3
expect:
  request: passes
  exitStatus: 0
  findings: [ManyCallsFailed]
