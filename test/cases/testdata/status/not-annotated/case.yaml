# The target is named, has no annotation, and --all=false asks only about injection.
bases: [server, validating]
args: [vwc/shop, --all=false]
expect:
  request: passes
  exitStatus: 1
  findings: [NotAnnotated]
