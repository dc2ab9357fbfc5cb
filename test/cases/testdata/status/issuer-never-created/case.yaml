# A chart was installed without its issuer. The Pod waits for the Secret, and the bundle for the CA. The output has one finding.
bases: [server, validating, issued]
expect:
  request: fails
  error: connection refused
  exitStatus: 1
  findings: [NoEndpoints/IssuerNotFound]
