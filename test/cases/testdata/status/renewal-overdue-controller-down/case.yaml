# A leaf is overdue, because cert-manager's controller is scaled to 0.
bases: [server, validating, issued]
certificates:
  serving: {issuer: ca, from: -70, until: 20}
expect:
  request: passes
  exitStatus: 0
  findings: [ServerCertificateExpiring/CertManagerDown]
