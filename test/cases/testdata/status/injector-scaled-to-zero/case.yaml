# The bundle is empty, because the only injector is scaled to 0. That is one fault.
bases: [server, validating, injected]
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/InjectorScaledToZero]
  repairs: true
