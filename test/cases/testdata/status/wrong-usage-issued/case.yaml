# cert-manager has issued the server's certificate for clients only.
bases: [server, validating, issued]
certificates:
  serving: {issuer: ca, flaw: client-auth}
expect:
  request: fails
  error: incompatible key usage
  exitStatus: 1
  findings: [ServerCertificateWrongUsage]
