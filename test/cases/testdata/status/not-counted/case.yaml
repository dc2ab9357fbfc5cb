# The webhook fails open, and the user may not read the counts that would show whether it was skipped.
bases: [server, validating]
lacks: [get /metrics]
args: [validate.shop.example.com, --strict]
expect:
  request: passes
  exitStatus: 0
  findings: [HandlerNotCalled/CallNotCounted]
