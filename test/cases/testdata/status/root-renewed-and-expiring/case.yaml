# The same behind a ClusterIssuer. The old root expires before the leaf is due for renewal.
bases: [server, validating, issued]
certificates:
  renewed-ca: {isCA: true, commonName: ca}
  ca: {isCA: true, from: -345, until: 20}
expect:
  request: passes
  exitStatus: 0
  findings: [RotationIncomplete/IssuedByOldCA]
