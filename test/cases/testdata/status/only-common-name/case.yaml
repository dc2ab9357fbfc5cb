# The certificate has no subject alternative name.
bases: [server, validating]
certificates:
  serving: {issuer: ca, flaw: only-common-name}
expect:
  request: fails
  error: Common Name
  exitStatus: 1
  findings: [ServerNameMismatch/OnlyCommonName]
