# Two Pods have not loaded their renewed certificate. Their calls still pass.
bases: [server, validating]
certificates:
  old: {issuer: ca, from: -60, until: 30}
servers:
  webhook: {certificate: old}
expect:
  request: passes
  exitStatus: 0
  findings: [ServerCertificateStale/MountNotLoaded, ServerCertificateStale/MountNotLoaded]
