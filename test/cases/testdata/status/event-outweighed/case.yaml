# A recent Event quotes a failure, and a real call passes.
bases: [server, validating]
args: [--strict]
expect:
  request: passes
  exitStatus: 0
