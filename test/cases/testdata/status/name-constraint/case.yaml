# The CA may not vouch for the Service's name.
bases: [server, validating]
certificates:
  ca: {isCA: true, flaw: name-constraint}
expect:
  request: fails
  error: not authorized to sign
  exitStatus: 1
  findings: [ServerCertificateInvalid]
