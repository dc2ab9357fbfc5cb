# The certificate is for clients.
bases: [server, validating]
certificates:
  serving: {issuer: ca, flaw: client-auth}
expect:
  request: fails
  error: incompatible key usage
  exitStatus: 1
  findings: [ServerCertificateWrongUsage]
