# The CA is valid from tomorrow.
bases: [server, validating]
certificates:
  ca: {isCA: true, from: 1}
expect:
  request: fails
  error: has expired or is not yet valid
  exitStatus: 1
  findings: [ServerCertificateNotYetValid/IssuerNotYetValid]
