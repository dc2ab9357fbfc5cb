# The target names two sources, and the source that wins is the right one.
bases: [server, validating, injected]
expect:
  request: passes
  exitStatus: 0
  findings: [MultipleSources]
  repairs: true
