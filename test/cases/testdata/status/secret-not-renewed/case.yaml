# The certificate has expired, and its Certificate says that the renewal has failed.
bases: [server, validating, issued]
certificates:
  serving: {issuer: ca, from: -91, until: -1}
expect:
  request: fails
  error: has expired or is not yet valid
  exitStatus: 1
  findings: [ServerCertificateExpired/SecretNotRenewed]
