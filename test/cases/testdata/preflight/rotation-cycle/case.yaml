# The webhook guards the injector's Pods, and its CA has changed while both were down.
bases: [server, validating, injected]
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [RotationCycle, DrainRisk]
  repairs: true
