# The root has a new key, and nothing will put it in the bundle. The renewal of the leaf will make calls fail.
bases: [server, validating, issued]
certificates:
  renewed-ca: {isCA: true, commonName: ca}
expect:
  request: passes
  exitStatus: 0
  findings: [RotationIncomplete/IssuedByOldCA]
