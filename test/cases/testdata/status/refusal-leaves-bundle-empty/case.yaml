# The bundle is empty, because its source does not consent. The output has one finding, with one fix.
bases: [server, validating, injected]
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/ConsentMissing]
