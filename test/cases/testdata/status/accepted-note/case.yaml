# An accepted note does not count under --strict, and leaves the target in order.
bases: [server, validating]
args: [--strict, --accept=BlocksOwnPods]
expect:
  request: passes
  exitStatus: 0
