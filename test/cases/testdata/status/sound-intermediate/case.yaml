# The server sends the intermediate that leads to the bundle.
bases: [server, validating]
certificates:
  middle: {issuer: ca, isCA: true}
  serving: {issuer: middle, sendsIssuer: true}
servers:
  webhook: {certificate: serving}
expect:
  request: passes
  exitStatus: 0
