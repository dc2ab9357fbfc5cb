# The user may not create what the webhook guards. The missing right changes no exit status, even with --strict.
bases: [server, validating]
lacks: [create configmaps]
args: [validate.shop.example.com, --strict]
expect:
  request: passes
  exitStatus: 0
  findings: [HandlerNotCalled/DryRunForbidden]
