# The wide table shows a retired CA beside the current one.
bases: [server, validating, injected]
args: [-o, wide, --call=false]
expect:
  request: passes
  exitStatus: 0
