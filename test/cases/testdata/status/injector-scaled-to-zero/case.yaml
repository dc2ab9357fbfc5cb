# The bundle is empty, because the only injector is scaled to 0. The output has one finding.
bases: [server, validating, injected]
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/InjectorScaledToZero]
  repairs: true
