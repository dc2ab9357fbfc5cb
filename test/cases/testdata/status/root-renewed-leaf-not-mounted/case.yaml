# The server reads its Secret through the API, and the target names that Secret's Certificate.
bases: [server, validating, issued]
certificates:
  renewed-ca: {isCA: true, commonName: ca}
servers:
  webhook: {certificate: serving}
expect:
  request: passes
  exitStatus: 0
  findings: [RotationIncomplete/IssuedByOldCA]
