# The webhook takes only UPDATE, and no object exists.
bases: [server, validating]
expect:
  request: passes
  exitStatus: 0
  findings: [HandlerNotCalled/NoObjectSelected]
