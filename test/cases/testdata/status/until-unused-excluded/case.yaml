# The target's servers are excluded from the checks.
bases: [server, validating, injected]
args: [--exclude=vwc/shop]
expect:
  request: passes
  exitStatus: 0
  findings: [ServersExcluded, RetentionUnsupported/RetentionOfExcluded]
