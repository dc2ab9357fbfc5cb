# The error names nothing, and can only be about an aggregated API.
bases: [server, validating, apiservice]
servers:
  webhook: {noPods: true}
args: ['-']
expect:
  request: fails
  exitStatus: 1
  findings: [NoEndpoints/NoPodCreated]
