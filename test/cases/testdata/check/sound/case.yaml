# The chart is sound.
bases: [server, validating, chart]
args: [--strict]
expect:
  request: passes
  exitStatus: 0
