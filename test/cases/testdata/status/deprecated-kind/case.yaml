# The only version of a declared kind is deprecated, so the API server warns when we read the target. The page has no warning.
bases: [server, validating, injected]
args: [--extra-kinds=kinds.yaml, widgets/shop/gateway]
expect:
  request: passes
  exitStatus: 0
