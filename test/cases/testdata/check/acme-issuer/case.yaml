# The Certificate is from an ACME issuer.
bases: [server, validating, chart]
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [KeyMissing/ACMEIssuer]
