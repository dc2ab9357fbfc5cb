# A URL has no bundle, and its certificate is from a public CA.
bases: [server, validating]
certificates:
  local: {issuer: public-ca, host: 127.0.0.1}
servers:
  url: {certificate: local}
args: [--strict]
expect:
  request: passes
  exitStatus: 1
  findings: [SystemRoots]
