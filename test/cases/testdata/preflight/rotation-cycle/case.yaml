# The webhook guards the injector's Pods. That is only a risk: while its CA stays the same, both come back.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 0
  findings: [RotationCycle]
