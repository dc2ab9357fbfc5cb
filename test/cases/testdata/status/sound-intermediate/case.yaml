# The server sends the intermediate that leads to the bundle.
bases: [server, validating]
certificates:
  middle: {issuer: ca, isCA: true}
  leaf: {issuer: middle, sendsIssuer: true}
servers:
  webhook: {certificate: leaf}
expect:
  request: passes
  exitStatus: 0
