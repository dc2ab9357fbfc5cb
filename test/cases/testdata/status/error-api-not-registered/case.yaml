# kubectl top fails because metrics-server is not installed. The error is TargetNotFound with the cause APINotRegistered.
bases: [server, validating]
args: ['error: Metrics API not available']
expect:
  request: passes
  exitStatus: 2
