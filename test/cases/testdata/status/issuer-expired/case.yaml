# The intermediate that the server sends has expired.
bases: [server, validating]
certificates:
  middle: {issuer: ca, isCA: true, from: -300, until: -1}
  leaf: {issuer: middle, sendsIssuer: true}
servers:
  webhook: {certificate: leaf}
expect:
  request: fails
  error: has expired or is not yet valid
  exitStatus: 1
  findings: [ServerCertificateExpired/IssuerExpired]
