# The server turns away pods/proxy, which names no server, and takes real calls.
bases: [server, validating]
servers:
  webhook: {tls: needs-sni}
expect:
  request: passes
  exitStatus: 0
