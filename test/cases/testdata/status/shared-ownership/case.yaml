# The chart writes the bundle too.
bases: [server, validating, injected]
args: [--strict]
expect:
  request: passes
  exitStatus: 1
  findings: [SharedOwnership]
