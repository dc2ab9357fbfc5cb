# The webhook guards its own Pods, and fails open.
bases: [server, validating]
expect:
  request: passes
  exitStatus: 0
