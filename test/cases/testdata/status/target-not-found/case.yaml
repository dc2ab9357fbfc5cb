# There is no such target. The error is TargetNotFound.
bases: [server, validating]
args: [vwc/shop-absent]
expect:
  request: passes
  exitStatus: 2
