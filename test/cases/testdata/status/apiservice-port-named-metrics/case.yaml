# An aggregated API is served on a port that is named for metrics, as one for custom metrics may be.
bases: [server, apiservice]
args: [--strict]
servers:
  webhook:
    metrics: {}
expect:
  request: passes
  exitStatus: 0
