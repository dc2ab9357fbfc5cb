# The CA in the bundle has an RSA key of 512 bits.
bases: [server, validating]
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerIssuerInvalid/IssuerKeyRejected]
