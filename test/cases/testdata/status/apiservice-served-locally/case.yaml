# The annotated APIService has no Service.
bases: [server, validating, injected, apiservice]
args: [apiservice]
expect:
  request: passes
  exitStatus: 1
  findings: [TargetUnsuitable/ServedLocally]
