# The CA lacks the key usage keyCertSign.
bases: [server, validating]
certificates:
  ca: {isCA: true, flaw: no-cert-sign}
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerIssuerInvalid]
