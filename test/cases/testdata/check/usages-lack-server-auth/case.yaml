# The Certificate is for clients only.
bases: [server, validating, chart]
expect:
  request: fails
  error: incompatible key usage
  exitStatus: 1
  findings: [ServerCertificateWrongUsage/UsagesLackServerAuth]
