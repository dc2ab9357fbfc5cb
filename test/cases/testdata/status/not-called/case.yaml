# The webhook has no rules, so it does not matter that its Service is gone.
bases: [server, validating]
args: [--strict]
expect:
  request: passes
  exitStatus: 1
  findings: [NotCalled/ServiceNotFound]
