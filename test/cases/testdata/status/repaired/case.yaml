# Three calls failed during an outage that is over. A real call outweighs those counts.
bases: [server, validating]
failedCalls: 3
args: [--strict]
expect:
  request: passes
  exitStatus: 0
