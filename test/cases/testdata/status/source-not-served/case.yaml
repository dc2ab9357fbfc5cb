# The API server does not serve ClusterTrustBundles.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 1
  findings: [SourceNotServed]
