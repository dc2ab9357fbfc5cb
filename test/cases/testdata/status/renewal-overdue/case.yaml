# On day 62 of 90 the renewal is two days late, though three quarters of the life are not over.
bases: [server, validating, issued]
certificates:
  serving: {issuer: ca, from: -62, until: 28}
expect:
  request: passes
  exitStatus: 0
  findings: [ServerCertificateExpiring]
