# The APIService is Available, and its server fails on /apis.
bases: [server, apiservice]
servers:
  webhook:
    reply: {path: /apis, status: 503}
expect:
  request: fails
  error: stale
  exitStatus: 1
  findings: [ServerCallFailed/DiscoveryStale]
