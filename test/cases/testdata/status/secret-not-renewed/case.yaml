# The certificate has expired, because the issuer of its Certificate is gone.
bases: [server, validating]
certificates:
  serving: {issuer: ca, from: -91, until: -1}
expect:
  request: fails
  error: has expired or is not yet valid
  exitStatus: 1
  findings: [ServerCertificateExpired/SecretNotRenewed]
