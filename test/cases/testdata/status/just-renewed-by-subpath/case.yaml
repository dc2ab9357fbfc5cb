# The same, but the kubelet never updates a mount by subPath.
bases: [server, validating]
certificates:
  old: {issuer: ca, from: -60, until: 30}
servers:
  webhook: {certificate: old}
justRenewed: true
expect:
  request: passes
  exitStatus: 0
  findings: [ServerCertificateStale/MountNotLoaded]
