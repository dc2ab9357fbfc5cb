# The user may not list Certificates, so only the Secret's annotation names the Certificate.
bases: [server, validating, issued]
certificates:
  serving: {issuer: ca, from: 1, until: 90}
lacks: [list certificates]
expect:
  request: fails
  error: not yet valid
  exitStatus: 1
  findings: [ServerCertificateNotYetValid]
