# Whether the webhook guards its own Pods depends on a field that the API server fills in.
bases: [server, validating]
expect:
  request: fails
  error: connection refused
  exitStatus: 2
  findings: [StartupUndecided]
