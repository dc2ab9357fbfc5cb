# The user may make no dry run, so nothing shows whether the error still happens.
bases: [server, validating]
network:
- {to: service, do: refuse}
lacks: [create configmaps]
args: ['-']
expect:
  request: fails
  exitStatus: 2
  findings: [ErrorNotRetried, HandlerNotCalled/DryRunForbidden]
