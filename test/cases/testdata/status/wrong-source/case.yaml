# The target is injected from another Secret than its server mounts.
bases: [server, validating, injected]
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/WrongBundle]
  repairs: true
