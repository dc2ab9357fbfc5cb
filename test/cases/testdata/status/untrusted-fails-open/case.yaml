# The webhook fails open, so requests pass while it is skipped.
bases: [server, validating]
servers:
  webhook: {certificate: other-serving}
expect:
  request: skipped
  exitStatus: 1
  findings: [ServerUntrusted/MountNotLoaded]
  repairs: true
