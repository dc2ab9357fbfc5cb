# cert-manager has issued the server's certificate while its clock was ahead.
bases: [server, validating, issued]
certificates:
  serving: {issuer: ca, from: 1, until: 90}
expect:
  request: fails
  error: not yet valid
  exitStatus: 1
  findings: [ServerCertificateNotYetValid]
