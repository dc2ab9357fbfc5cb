# The webhook guards the injector's Pods. This is only a risk: the injector and the webhook both come back while the CA stays the same.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 0
  findings: [RotationCycle]
