# The certificate is signed with SHA-1.
bases: [server, validating]
certificates:
  serving: {issuer: ca, flaw: sha1}
expect:
  request: fails
  error: SHA1
  exitStatus: 1
  findings: [ServerCertificateWeakSignature]
