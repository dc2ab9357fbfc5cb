# The user may neither have the API server reach a Pod nor make a dry run.
bases: [server, validating]
lacks: [get pods/proxy, create configmaps]
expect:
  request: passes
  exitStatus: 2
  findings: [APIServerPathNotChecked, HandlerNotCalled/DryRunForbidden]
