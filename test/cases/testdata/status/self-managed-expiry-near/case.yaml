# The same server has not renewed its leaf two days before the end.
bases: [server, validating, self-managed]
certificates:
  serving: {issuer: ca, from: -88, until: 2}
expect:
  request: passes
  exitStatus: 0
  findings: [ServerCertificateExpiring]
