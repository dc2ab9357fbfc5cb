# The Service is an alias of a host.
bases: [server, validating]
servers:
  url: {certificate: serving}
args: [--strict]
expect:
  request: passes
  exitStatus: 1
  findings: [ServiceExternalName]
