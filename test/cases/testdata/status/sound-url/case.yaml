# The webhook is called by a URL.
bases: [server, validating]
certificates:
  local: {issuer: ca, host: 127.0.0.1}
servers:
  url: {certificate: local}
expect:
  request: passes
  exitStatus: 0
