# The only injector is scaled to 0. The bundle is right for now.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 0
  findings: [InjectorScaledToZero]
