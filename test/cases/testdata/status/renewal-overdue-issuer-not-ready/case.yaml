# A leaf is overdue, because its issuer has lost its Secret.
bases: [server, validating, issued]
certificates:
  serving: {issuer: ca, from: -70, until: 20}
expect:
  request: passes
  exitStatus: 0
  findings: [ServerCertificateExpiring/IssuerNotReady]
