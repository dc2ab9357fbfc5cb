# The issuer is self-signed and nothing injects the bundle, so a renewal would give a certificate that the target does not trust.
bases: [server, validating, issued]
certificates:
  serving: {issuer: ca, from: 1, until: 90}
expect:
  request: fails
  error: not yet valid
  exitStatus: 1
  findings: [ServerCertificateNotYetValid]
