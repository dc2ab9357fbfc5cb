# An ExternalName Service can stand for any number of servers.
bases: [server, validating, injected]
servers:
  url: {certificate: serving}
expect:
  request: passes
  exitStatus: 0
  findings: [RetentionUnsupported/HiddenServers, ServiceExternalName]
