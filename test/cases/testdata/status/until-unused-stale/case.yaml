# The Pod keeps the retired CA in use because it has not loaded its new certificate. The output has one finding.
bases: [server, validating, injected]
certificates:
  serving: {issuer: other-ca}
  old: {issuer: ca, from: -60, until: 30}
servers:
  webhook: {certificate: old}
expect:
  request: passes
  exitStatus: 0
  findings: [ServerCertificateStale/MountNotLoaded]
