# The root has a new key. The intermediate is to be renewed before the leaf.
bases: [server, validating, issued]
certificates:
  renewed-ca: {isCA: true, commonName: ca}
  intermediate: {isCA: true, issuer: ca}
  serving: {issuer: intermediate, sendsIssuer: true}
expect:
  request: passes
  exitStatus: 0
  findings: [RotationIncomplete/IssuedByOldCA]
