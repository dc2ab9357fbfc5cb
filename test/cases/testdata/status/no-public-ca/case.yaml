# A URL has no bundle, and its certificate is from a private CA.
bases: [server, validating]
certificates:
  local: {issuer: ca, host: 127.0.0.1}
servers:
  url: {certificate: local}
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/NoPublicCA]
