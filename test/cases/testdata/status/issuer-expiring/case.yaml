# The certificate is short-lived and fresh, and its issuer has 3 days left.
bases: [server, validating]
certificates:
  middle: {issuer: ca, isCA: true, from: -300, until: 3}
  leaf: {issuer: middle, until: 1, sendsIssuer: true}
servers:
  webhook: {certificate: leaf}
expect:
  request: passes
  exitStatus: 0
  findings: [ServerCertificateExpiring/IssuerExpiring]
