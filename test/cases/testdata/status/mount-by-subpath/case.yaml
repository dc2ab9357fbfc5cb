# The Pod mounts its Secret by subPath, so it never sees a renewal.
bases: [server, validating]
servers:
  webhook: {certificate: other-serving}
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/MountNotLoaded]
