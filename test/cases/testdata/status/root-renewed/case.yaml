# The root has a new key, and the leaf is still from the old one. The rotation is not over.
bases: [server, validating, issued]
certificates:
  renewed-ca: {isCA: true, commonName: ca}
args: [--until-rotated, --timeout=20s, --call=false]
expect:
  request: passes
  exitStatus: 1
  findings: [RotationIncomplete/IssuedByOldCA]
