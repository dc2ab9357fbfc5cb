# The bundle was never filled in.
bases: [server, validating]
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/BundleEmpty]
  repairs: true
