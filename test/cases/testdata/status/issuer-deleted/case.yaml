# The certificate is good for 90 days, and its issuer no longer exists.
bases: [server, validating, issued]
expect:
  request: passes
  exitStatus: 0
  findings: [CertificateNotRenewable/IssuerNotFound]
