# The target is injected from the root, and has lost the old one while the leaf still needs it.
bases: [server, validating, issued]
certificates:
  renewed-ca: {isCA: true, commonName: ca}
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/IssuedByOldCA]
