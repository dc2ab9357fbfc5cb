# The only CA in the bundle has 20 days left.
bases: [server, validating]
certificates:
  ca: {isCA: true, from: -345, until: 20}
expect:
  request: passes
  exitStatus: 0
  findings: [ServerCertificateExpiring/IssuerExpiring]
