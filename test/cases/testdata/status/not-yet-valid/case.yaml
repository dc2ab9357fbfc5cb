# The server's certificate is valid from tomorrow.
bases: [server, validating]
certificates:
  serving: {issuer: ca, from: 1}
expect:
  request: fails
  error: has expired or is not yet valid
  exitStatus: 1
  findings: [ServerCertificateNotYetValid]
